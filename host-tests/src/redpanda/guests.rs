//! Builds the modules that the tests load: floodmark's own, and the small ones in `guests/`, which check this host.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

const WASM: &str = "wasm32-unknown-unknown";

/// Builds `guests/src/bin/{name}.rs` for WebAssembly, if it is out of date, and returns the module.
///
/// # Errors
///
/// If cargo fails, as it does without the `wasm32-unknown-unknown` target. The error quotes cargo.
pub fn guest(name: &str) -> Result<Vec<u8>> {
    build(
        "guests",
        &["build", "--release", "--features", "transforms", "--bin", name],
        "guests",
        &format!("release/{name}.wasm"),
    )
}

/// As [`guest`], for the very file that `make build` copies to `dist/floodmark-redpanda.wasm`.
pub fn floodmark() -> Result<Vec<u8>> {
    let command = ["rustc", "--profile", "wasm", "--crate-type", "cdylib"];
    build("../hosts/redpanda", &command, "modules", "wasm/floodmark_redpanda.wasm")
}

fn build(package: &str, command: &[&str], target_dir: &str, file: &str) -> Result<Vec<u8>> {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR"));
    // A directory of its own, since the cargo that runs the tests may hold the lock on the usual one.
    let target_dir = harness.join("../target").join(target_dir);
    let build = Command::new(env!("CARGO"))
        .current_dir(harness.join(package))
        .args(command)
        .args(["--locked", "--target", WASM, "--target-dir"])
        .arg(&target_dir)
        // Either would override the flags in `.cargo/config.toml`.
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .output()
        .context("cannot run cargo")?;
    ensure!(build.status.success(), "cannot build {file}:\n{}", String::from_utf8_lossy(&build.stderr));
    let module = target_dir.join(WASM).join(file);
    fs::read(&module).with_context(|| format!("cannot read {}", module.display()))
}
