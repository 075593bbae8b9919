//! Runs the SmartModule in Fluvio's own engine, and plays the SPU around it.

mod engine;
#[path = "../../src/redpanda/load.rs"]
pub mod load;
mod precompiled;
mod spu;

pub use engine::InEngine;
pub use precompiled::{Instance, Precompiled};
pub use spu::{Faults, Module, Partition, Passed, batch, consume, produce};

/// Reads a file that `make` has built, by its path in the repository.
pub fn built(path: &str) -> Vec<u8> {
    let file = format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(file).unwrap_or_else(|cause| panic!("cannot read {path}: {cause}; run this through make"))
}

/// Returns the SmartModule.
pub fn floodmark() -> Vec<u8> {
    built("dist/floodmark-fluvio.wasm")
}
