//! Builds the root crate as a WebAssembly component.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wit_component::ComponentEncoder;

const TARGET: &str = "wasm32-unknown-unknown";

/// The files and directories of the root crate that the component is made from.
pub const SOURCES: [&str; 5] = ["src", "wit", "Cargo.toml", "Cargo.lock", ".cargo"];

/// Returns the root crate's directory.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Builds the root crate with `feature`, and returns the component.
///
/// `target_dir` must not be that of a cargo that is running, or this waits for its lock for ever.
pub fn component(feature: &str, target_dir: &Path) -> Result<Vec<u8>> {
    check_target()?;
    let target_dir = std::path::absolute(target_dir)?;
    let build = tool("CARGO", "cargo")
        .args(["rustc", "--lib", "--crate-type", "cdylib", "--profile", "wasm", "--target", TARGET])
        .args(["--features", feature, "--target-dir"])
        .arg(&target_dir)
        // The first two would override `+simd128` in `.cargo/config.toml`. The last is clippy.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .output()
        .context("cannot run cargo")?;
    ensure!(build.status.success(), "cannot build the component:\n{}", String::from_utf8_lossy(&build.stderr));
    let module = fs::read(target_dir.join(TARGET).join("wasm/floodmark.wasm")).context("cargo left no module")?;
    ComponentEncoder::default().validate(true).module(&module)?.encode()
}

fn check_target() -> Result<()> {
    let answer = tool("RUSTC", "rustc").args(["--print", "target-libdir", "--target", TARGET]).output();
    let library = String::from_utf8(answer.context("cannot run rustc")?.stdout)?;
    ensure!(
        Path::new(library.trim()).is_dir(),
        "floodmark is a WebAssembly component, and this Rust lacks the target {TARGET}; add it with\n\n    \
         rustup target add {TARGET}\n"
    );
    Ok(())
}

fn tool(variable: &str, name: &str) -> Command {
    let mut command = Command::new(env::var_os(variable).unwrap_or(name.into()));
    command.current_dir(root());
    command
}
