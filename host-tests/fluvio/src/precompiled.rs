//! A stand-in for the engine, on its wasmtime and with its encodings.
//!
//! The engine compiles a module anew for each instance, which takes too long for tests that start thousands.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fluvio_protocol::{Decoder, Encoder};
use fluvio_smartmodule::dataplane::smartmodule::{
    SmartModuleInitInput, SmartModuleInitOutput, SmartModuleInput, SmartModuleOutput,
};
use fluvio_smartmodule::{Record, SMARTMODULE_TIMESTAMPS_VERSION as VERSION};
use wasmtime::{Caller, Config, Engine, InstancePre, Linker, Memory, Store, StoreLimits, StoreLimitsBuilder};

use crate::Module;

/// The engine's default.
const MEMORY_LIMIT_BYTES: usize = 1_000_000_000;

pub struct Precompiled(InstancePre<Host>);

pub struct Instance {
    store: Store<Host>,
    instance: wasmtime::Instance,
    memory: Memory,
    /// The time spent inside the module.
    pub busy: Duration,
}

struct Host {
    output: std::ops::Range<usize>,
    limits: StoreLimits,
}

impl Precompiled {
    pub fn new(wasm: &[u8]) -> Result<Self> {
        let engine = Engine::new(Config::new().consume_fuel(true))?;
        let mut linker = Linker::new(&engine);
        linker.func_wrap("env", "copy_records", |mut caller: Caller<Host>, at: u32, len: u32| {
            caller.data_mut().output = at as usize..at as usize + len as usize;
        })?;
        linker.func_wrap("wasi_snapshot_preview1", "fd_write", |_: u32, _: u32, _: u32, _: u32| 0)?;
        linker.instantiate_pre(&wasmtime::Module::new(&engine, wasm)?).map(Self)
    }

    /// Starts an instance, and calls its `init` if it has one.
    pub fn start(&self, parameters: &[(&str, &str)]) -> Result<Instance> {
        let limits = StoreLimitsBuilder::new().memory_size(MEMORY_LIMIT_BYTES).build();
        let mut store = Store::new(self.0.module().engine(), Host { output: 0..0, limits });
        store.limiter(|host| &mut host.limits);
        store.set_fuel(u64::MAX)?;
        let instance = self.0.instantiate(&mut store)?;
        let memory = instance.get_memory(&mut store, "memory").context("it exports no memory")?;
        let mut instance = Instance { store, instance, memory, busy: Duration::ZERO };
        let params: BTreeMap<_, _> = parameters.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let has_init = self.0.module().get_export("init").is_some();
        if has_init && instance.call("init", &SmartModuleInitInput { params: params.into() })? < 0 {
            return Err(instance.output::<SmartModuleInitOutput>()?.error.into());
        }
        Ok(instance)
    }
}

impl Instance {
    pub fn memory_bytes(&self) -> usize {
        self.memory.data_size(&self.store)
    }

    fn call(&mut self, name: &str, input: &impl Encoder) -> Result<i32> {
        let (bytes, store) = (input.as_bytes(VERSION)?, &mut self.store);
        let len = u32::try_from(bytes.len())?;
        let at: u32 = self.instance.get_typed_func(&mut *store, "alloc")?.call(&mut *store, len)?;
        self.memory.write(&mut *store, at as usize, &bytes)?;
        let (function, began) = (self.instance.get_typed_func(&mut *store, name)?, Instant::now());
        let code = function.call(store, (at, len, i32::from(VERSION)));
        self.busy += began.elapsed();
        code
    }

    fn output<T: Decoder>(&self) -> Result<T> {
        Ok(T::decode_from(&mut &self.memory.data(&self.store)[self.store.data().output.clone()], VERSION)?)
    }
}

impl Module for Instance {
    fn look_back(&mut self, stored: &[Record]) -> Result<()> {
        let code = self.call("look_back", &SmartModuleInput::try_from_records(stored.to_vec(), VERSION)?)?;
        ensure!(code == 0, "look_back returned {code}");
        Ok(())
    }

    fn filter(&mut self, batch: SmartModuleInput) -> Result<Vec<Record>> {
        let code = self.call("filter", &batch)?;
        let output: SmartModuleOutput = self.output()?;
        ensure!(code >= 0 && output.error.is_none(), "filter returned {code} and {:?}", output.error);
        Ok(output.successes)
    }
}
