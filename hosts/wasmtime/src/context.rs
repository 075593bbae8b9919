//! The host's side of an instance: the store that the component imports, and the limit on the component's memory.

use floodmark_stores::{Pair, Store, Write};
use wasmtime::ResourceLimiter;

use crate::bindings::floodmark::cdc::{store, types};
use crate::error::Error;

/// What the component can reach.
pub(crate) struct Context {
    pub store: Box<dyn Store + Send>,
    pub memory: MemoryLimit,
}

impl types::Host for Context {}

impl store::Host for Context {
    fn get(&mut self, keys: Vec<Vec<u8>>) -> Result<Vec<Option<Vec<u8>>>, String> {
        self.store.get(&keys).map_err(|error| error.0)
    }

    fn scan(&mut self, prefix: Vec<u8>, start: Vec<u8>, limit: u32) -> Result<Vec<Pair>, String> {
        self.store.scan(&prefix, &start, limit).map_err(|error| error.0)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), String> {
        self.store.write(batch).map_err(|error| error.0)
    }
}

pub(crate) struct MemoryLimit {
    limit_bytes: usize,
    pub size_bytes: usize,
    was_reached: bool,
}

impl MemoryLimit {
    pub fn new(limit_bytes: usize) -> Self {
        Self { limit_bytes, size_bytes: 0, was_reached: false }
    }

    /// A refused allocation shows only as a trap.
    pub fn explain(&self, cause: wasmtime::Error) -> Error {
        if self.was_reached { Error::OutOfMemory { limit_bytes: self.limit_bytes } } else { Error::runtime(cause) }
    }
}

impl ResourceLimiter for MemoryLimit {
    fn memory_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.was_reached = desired > self.limit_bytes;
        if !self.was_reached {
            self.size_bytes = desired;
        }
        Ok(!self.was_reached)
    }

    fn table_growing(&mut self, _current: usize, _desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(true)
    }
}
