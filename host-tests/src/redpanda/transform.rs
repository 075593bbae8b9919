//! Compiling a module as the broker does.

use anyhow::{Result, anyhow};
use wasmtime::{Config, Engine, InstancePre, Module, WasmFeatures};

use super::imports::{self, Host};
use super::validate;

const CALL_STACK_BYTES: usize = 64 << 10;

/// A module that the broker would accept, compiled and linked. Any number of VMs can start from it.
#[derive(Clone)]
pub struct Transform {
    pub(super) linked: InstancePre<Host>,
}

impl Transform {
    /// Validates and compiles a core module.
    ///
    /// # Errors
    ///
    /// If a deploy would refuse the module, or the broker could not link or start it whatever its settings.
    pub fn load(wasm: &[u8]) -> Result<Self> {
        validate::binary(wasm)?;
        let engine = Engine::new(&config()).map_err(flatten)?;
        let module = Module::new(&engine, wasm).map_err(flatten)?;
        validate::interface(&module)?;
        let linked = imports::linker(&engine).and_then(|linker| linker.instantiate_pre(&module)).map_err(flatten)?;
        Ok(Self { linked })
    }
}

fn config() -> Config {
    let mut config = Config::new();
    // The broker is built with wasmtime 20 or 25. What both run is WebAssembly 2.0 without `externref`.
    config.wasm_features(WasmFeatures::all(), false);
    config.wasm_features(WasmFeatures::WASM2.difference(WasmFeatures::GC_TYPES), true);
    config.consume_fuel(true).max_wasm_stack(CALL_STACK_BYTES);
    // Without guard pages every access is bounds-checked, which a timing must include.
    config.memory_reservation(0).memory_guard_size(0).memory_init_cow(false);
    config
}

/// Turns wasmtime's own error type into ours, keeping every cause.
pub(super) fn flatten(error: wasmtime::Error) -> anyhow::Error {
    anyhow!("{error:#}")
}
