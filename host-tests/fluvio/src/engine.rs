//! An instance in the real `fluvio-smartengine`.

use anyhow::{Result, ensure};
use fluvio_smartengine::{Lookback, SmartEngine, SmartModuleChainBuilder, SmartModuleChainInstance, SmartModuleConfig};
use fluvio_smartmodule::Record;
use fluvio_smartmodule::dataplane::smartmodule::SmartModuleInput;

use crate::Module;

pub struct InEngine(SmartModuleChainInstance);

impl InEngine {
    /// Compiles the module, and calls its `init`.
    pub fn start(wasm: &[u8], parameters: &[(&str, &str)], memory_limit_bytes: usize) -> Result<Self> {
        let mut config = SmartModuleConfig::builder();
        config.smartmodule_names(["floodmark".to_string()]).lookback(Some(Lookback::Last(u64::MAX)));
        for &(name, value) in parameters {
            config.param(name, value);
        }
        let mut chain = SmartModuleChainBuilder::from((config.build()?, wasm));
        chain.set_store_memory_limit(memory_limit_bytes);
        chain.initialize(&SmartEngine::new()).map(Self)
    }
}

impl Module for InEngine {
    fn look_back(&mut self, stored: &[Record]) -> Result<()> {
        futures_lite::future::block_on(self.0.look_back(|_| async { Ok(stored.to_vec()) }))
    }

    fn filter(&mut self, batch: SmartModuleInput) -> Result<Vec<Record>> {
        let output = self.0.process(batch)?;
        ensure!(output.error.is_none(), "the filter returned {:?}", output.error);
        Ok(output.successes)
    }
}
