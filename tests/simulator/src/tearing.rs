//! A store whose writes stop at a chosen step.

use floodmark::store::{MemoryStore, Pair, Store, StoreError, Write};

/// Applies only so many steps of each write, and fails if there are more.
pub struct Tearing(pub MemoryStore, pub usize);

impl Store for Tearing {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.0.get(keys)
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.0.scan(prefix, start, limit)
    }

    fn write(&mut self, mut batch: Vec<Write>) -> Result<(), StoreError> {
        let outcome = if batch.len() > self.1 { Err(StoreError("killed".into())) } else { Ok(()) };
        batch.truncate(self.1);
        self.0.write(batch).and(outcome)
    }
}
