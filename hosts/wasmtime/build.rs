//! Builds the component that this library carries.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};

fn main() -> Result<()> {
    for source in floodmark_builder::SOURCES {
        println!("cargo::rerun-if-changed={}", floodmark_builder::root().join(source).display());
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    // Beside `build/`, so that a build and a clippy run share the work.
    let profile_dir = out_dir.ancestors().find(|it| it.ends_with("build")).and_then(|build| build.parent());
    let component = floodmark_builder::component("component", &profile_dir.unwrap_or(&out_dir).join("component"))?;
    Ok(fs::write(out_dir.join("floodmark.wasm"), component)?)
}
