//! Where the `full` strategies keep what leaves the window, when the run is to leave no state.

use anyhow::Result;
use floodmark_common::state;
use floodmark_host::stores::{Pair, RedbStore, Store, StoreError, Write};

/// Reads through to a stored state, and writes to a file that ends with the process.
pub struct Scratch {
    stored: Box<dyn Store + Send>,
    written: RedbStore,
}

impl Scratch {
    pub fn over(stored: Box<dyn Store + Send>) -> Result<Self> {
        Ok(Self { stored, written: state::temporary()? })
    }
}

/// Enough for one filter: it scans only to open and to trim, and never reads a key that it has deleted.
impl Store for Scratch {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let both = self.written.get(keys)?.into_iter().zip(self.stored.get(keys)?);
        Ok(both.map(|(written, stored)| written.or(stored)).collect())
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.stored.scan(prefix, start, limit)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        self.written.write(batch)
    }
}
