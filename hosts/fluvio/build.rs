//! The SDK's macros, which the example uses, leave their import for the linker to guess.

fn main() {
    println!("cargo::rustc-link-arg-examples=--allow-undefined");
    println!("cargo::rerun-if-changed=build.rs");
}
