//! A store in memory that a test can look into while the component has it.

use std::sync::{Arc, Mutex, MutexGuard};

use floodmark::store::{MemoryStore, Pair, Store, StoreError, Write};

/// Its clones share one store.
#[derive(Debug, Clone, Default)]
pub struct WatchedStore(Arc<Mutex<Watched>>);

/// What a [`WatchedStore`] holds, and what has been asked of it.
#[derive(Debug, Default)]
pub struct Watched {
    /// Its contents.
    pub pairs: MemoryStore,
    /// Makes every call fail.
    pub is_down: bool,
    calls: Calls,
}

/// How much a store has been used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Calls {
    /// Gets and scans.
    pub reads: usize,
    /// The answers that they gave.
    pub keys_read: usize,
    /// Batches.
    pub writes: usize,
}

impl WatchedStore {
    /// Opens it up.
    pub fn lock(&self) -> MutexGuard<'_, Watched> {
        self.0.lock().unwrap()
    }

    /// Returns the calls since this was last asked.
    pub fn take_calls(&self) -> Calls {
        std::mem::take(&mut self.lock().calls)
    }

    fn reach(&self) -> Result<MutexGuard<'_, Watched>, StoreError> {
        Some(self.lock()).filter(|watched| !watched.is_down).ok_or_else(|| StoreError("the store is down".into()))
    }

    fn read<T>(&self, read: impl FnOnce(&mut MemoryStore) -> Result<Vec<T>, StoreError>) -> Result<Vec<T>, StoreError> {
        let mut watched = self.reach()?;
        let answer = read(&mut watched.pairs)?;
        watched.calls.reads += 1;
        watched.calls.keys_read += answer.len();
        Ok(answer)
    }
}

impl Store for WatchedStore {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.read(|pairs| pairs.get(keys))
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.read(|pairs| pairs.scan(prefix, start, limit))
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        let mut watched = self.reach()?;
        watched.calls.writes += 1;
        watched.pairs.write(batch)
    }
}
