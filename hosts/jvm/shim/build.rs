//! Compiles the component ahead of time, so that a filter opens in milliseconds.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // The JVM unloads a library with its class loader, but wasmtime's signal handlers stay, and the JVM's own
        // signals go through them.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        println!("cargo::rustc-cdylib-link-arg=-Wl,--strip-all");
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    Ok(fs::write(out_dir.join("floodmark.cwasm"), floodmark_host::Component::builtin()?.serialize()?)?)
}
