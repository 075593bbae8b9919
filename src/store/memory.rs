//! A store that lasts as long as the process.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::{HISTORY_IN_MEMORY, Pair, Store, StoreError, Write};

/// Keeps its pairs in memory.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MemoryStore(BTreeMap<Vec<u8>, Vec<u8>>);

impl Store for MemoryStore {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        Ok(keys.iter().map(|key| self.0.get(key).cloned()).collect())
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        Ok(self
            .0
            .range::<[u8], _>((Bound::Included(start.max(prefix)), Bound::Unbounded))
            .take_while(|(key, _)| key.starts_with(prefix))
            .take(limit as usize)
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect())
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        for (key, value) in batch {
            match value {
                Some(value) => self.0.insert(key, value),
                None => self.0.remove(&key),
            };
        }
        Ok(())
    }

    fn default_history(&self) -> u64 {
        HISTORY_IN_MEMORY
    }
}
