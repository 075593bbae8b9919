//! The filter's store: a local copy of the state topic, whose writes are handed on to be produced.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use floodmark_host::stores::{Pair, Store, StoreError, Write};

use super::history_topic::{Chunks, is_chunk};
use super::pieces::InPieces;
use crate::kafka::cluster::Cluster;

/// The relay and its filter each hold a handle.
#[derive(Clone)]
pub struct Mirror(Arc<Mutex<Contents>>);

struct Contents {
    /// The state topic's records. In place of a chunk of the history, that has the chunk's pointer.
    local: Box<dyn Store + Send>,
    chunks: Chunks,
    /// The chunks that have no pointer yet.
    unplaced: HashMap<Vec<u8>, Vec<u8>>,
    unsent: Vec<Write>,
    /// Why a chunk could not be fetched. The filter passes on only its text.
    failure: Option<anyhow::Error>,
}

impl Mirror {
    pub fn over(local: Box<dyn Store + Send>, cluster: &Cluster) -> Self {
        let (unplaced, unsent, failure) = Default::default();
        Self(Arc::new(Mutex::new(Contents { local, chunks: Chunks::new(cluster), unplaced, unsent, failure })))
    }

    pub fn for_filter(&self) -> impl Store + Send + use<> {
        InPieces(self.clone())
    }

    /// Changes the copy alone.
    pub fn with_local<T>(&self, work: impl FnOnce(&mut dyn Store) -> T) -> T {
        work(&mut self.contents().local)
    }

    pub fn has_unsent(&self) -> bool {
        !self.contents().unsent.is_empty()
    }

    /// Returns what has been written to the mirror, and not yet to the topics.
    pub fn take_unsent(&self) -> Vec<Write> {
        std::mem::take(&mut self.contents().unsent)
    }

    /// Takes what the state topic has got in place of the chunks.
    pub fn place_chunks(&self, pointers: Vec<Write>) -> Result<(), StoreError> {
        let mut contents = self.contents();
        pointers.iter().for_each(|(key, _)| _ = contents.unplaced.remove(key));
        if pointers.is_empty() { Ok(()) } else { contents.local.write(pointers) }
    }

    /// Returns Kafka's own error if that is behind the filter's, since only its code says whether to start over.
    pub fn cause_of(&self, error: anyhow::Error) -> anyhow::Error {
        self.contents().failure.take().unwrap_or(error)
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Contents {
    fn chunk(&mut self, key: &[u8], pointer: Option<Vec<u8>>) -> Result<Option<Vec<u8>>, StoreError> {
        let (None, Some(pointer)) = (self.unplaced.get(key), pointer) else {
            return Ok(self.unplaced.get(key).cloned());
        };
        self.chunks.follow(key, &pointer).map_err(|cause| {
            let error = StoreError(format!("{cause:#}"));
            self.failure = Some(cause);
            error
        })
    }
}

impl Store for Mirror {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let mut contents = self.contents();
        let values = keys.iter().zip(contents.local.get(keys)?);
        values.map(|(key, value)| if is_chunk(key) { contents.chunk(key, value) } else { Ok(value) }).collect()
    }

    /// Gives pointers in place of chunks. A filter scans those only to delete them.
    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.contents().local.scan(prefix, start, limit)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        let (mut contents, mut local) = (self.contents(), Vec::with_capacity(batch.len()));
        for (key, value) in batch.iter().cloned() {
            contents.unplaced.remove(&key);
            match value {
                Some(chunk) if is_chunk(&key) => _ = contents.unplaced.insert(key, chunk),
                value => local.push((key, value)),
            }
        }
        contents.local.write(local)?;
        contents.unsent.extend(batch);
        Ok(())
    }
}
