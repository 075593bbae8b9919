//! Builds the small transforms in `guests/`, which check this host.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Builds `guests/src/bin/{name}.rs` for WebAssembly, if it is out of date, and returns the module.
///
/// # Errors
///
/// If cargo fails, as it does without the `wasm32-unknown-unknown` target. The error quotes cargo.
pub fn guest(name: &str) -> Result<Vec<u8>> {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR"));
    // A directory of its own, since the cargo that runs the tests may hold the lock on the usual one.
    let target_dir = harness.join("../target/guests");
    let build = Command::new(env!("CARGO"))
        .current_dir(harness.join("guests"))
        .args(["build", "--release", "--locked", "--target", "wasm32-unknown-unknown", "--bin", name, "--target-dir"])
        .arg(&target_dir)
        // Either would override the flags in `guests/.cargo/config.toml`.
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .output()
        .context("cannot run cargo")?;
    ensure!(build.status.success(), "cannot build the guest {name}:\n{}", String::from_utf8_lossy(&build.stderr));
    let module = target_dir.join(format!("wasm32-unknown-unknown/release/{name}.wasm"));
    fs::read(&module).with_context(|| format!("cannot read {}", module.display()))
}
