//! Compiles the component ahead of time, so that the program starts in milliseconds.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    Ok(fs::write(out_dir.join("floodmark.cwasm"), floodmark_host::Component::builtin()?.serialize()?)?)
}
