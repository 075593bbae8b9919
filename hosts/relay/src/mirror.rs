//! The filter's store: a local copy of the state topic, whose writes are handed on to be produced.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use floodmark_host::stores::{Pair, Store, StoreError, Write};

use crate::history_topic::{Chunks, is_chunk};

pub struct Mirror {
    /// In place of a chunk of the history, it holds the chunk's pointer.
    local: Box<dyn Store + Send>,
    chunks: Chunks,
    /// The chunks that have no pointer yet.
    unplaced: HashMap<Vec<u8>, Vec<u8>>,
    link: Link,
}

/// The relay's end of a mirror that a filter owns.
#[derive(Clone, Default)]
pub struct Link(Arc<Mutex<Exchange>>);

#[derive(Default)]
struct Exchange {
    unsent: Vec<Write>,
    pointers: Vec<Write>,
    /// Why a chunk could not be fetched. The filter passes on only its text.
    failure: Option<anyhow::Error>,
}

impl Mirror {
    pub fn over(local: Box<dyn Store + Send>, chunks: Chunks) -> (Self, Link) {
        let link = Link::default();
        (Self { local, chunks, unplaced: HashMap::new(), link: link.clone() }, link)
    }

    fn take_in_pointers(&mut self) -> Result<(), StoreError> {
        let pointers = std::mem::take(&mut self.link.exchange().pointers);
        pointers.iter().for_each(|(key, _)| _ = self.unplaced.remove(key));
        if pointers.is_empty() { Ok(()) } else { self.local.write(pointers) }
    }

    fn chunk(&mut self, key: &[u8], pointer: Option<Vec<u8>>) -> Result<Option<Vec<u8>>, StoreError> {
        let (None, Some(pointer)) = (self.unplaced.get(key), pointer) else {
            return Ok(self.unplaced.get(key).cloned());
        };
        self.chunks.follow(key, &pointer).map_err(|cause| {
            let error = StoreError(format!("{cause:#}"));
            self.link.exchange().failure = Some(cause);
            error
        })
    }
}

impl Link {
    /// Returns what has been written to the mirror, and not yet to the topics.
    pub fn take_unsent(&self) -> Vec<Write> {
        std::mem::take(&mut self.exchange().unsent)
    }

    /// Takes what the state topic has got in place of the chunks.
    pub fn place_chunks(&self, pointers: Vec<Write>) {
        self.exchange().pointers.extend(pointers);
    }

    /// Returns Kafka's own error if that is behind the filter's, since only its code says whether to start over.
    pub fn cause_of(&self, error: anyhow::Error) -> anyhow::Error {
        self.exchange().failure.take().unwrap_or(error)
    }

    fn exchange(&self) -> MutexGuard<'_, Exchange> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for Mirror {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.take_in_pointers()?;
        let values = keys.iter().zip(self.local.get(keys)?);
        values.map(|(key, value)| if is_chunk(key) { self.chunk(key, value) } else { Ok(value) }).collect()
    }

    /// Gives pointers in place of chunks. A filter scans those only to delete them.
    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.take_in_pointers()?;
        self.local.scan(prefix, start, limit)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        self.take_in_pointers()?;
        let mut local = Vec::with_capacity(batch.len());
        for (key, value) in batch.iter().cloned() {
            self.unplaced.remove(&key);
            match value {
                Some(chunk) if is_chunk(&key) => _ = self.unplaced.insert(key, chunk),
                value => local.push((key, value)),
            }
        }
        self.local.write(local)?;
        self.link.exchange().unsent.extend(batch);
        Ok(())
    }
}
