//! The store that the host provides through `wasi:keyvalue`.

use std::cell::RefCell;

use super::bindings::wasi::keyvalue::store as imported;
use crate::store::{Bucket, HISTORY_IN_MEMORY, Pair, Store, StoreError, Unordered, Write};

thread_local! {
    /// Opened once: under some hosts, each opening gives a bucket of its own.
    static OPENED: RefCell<Option<Unordered<imported::Bucket>>> = const { RefCell::new(None) };
}

pub struct HostStore;

impl Store for HostStore {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        with_opened(|store| store.get(keys))
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        with_opened(|store| store.scan(prefix, start, limit))
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        with_opened(|store| store.write(batch))
    }

    /// Each scan lists the whole bucket, so it should hold few keys.
    fn default_history(&self) -> u64 {
        HISTORY_IN_MEMORY
    }
}

fn with_opened<T>(call: impl FnOnce(&mut dyn Store) -> Result<T, StoreError>) -> Result<T, StoreError> {
    OPENED.with_borrow_mut(|opened| match opened {
        Some(store) => call(store),
        None => call(opened.insert(Unordered::new(open()?))),
    })
}

/// Hosts differ in what they call their default bucket.
fn open() -> Result<imported::Bucket, imported::Error> {
    match imported::open("default") {
        Err(imported::Error::NoSuchStore) => imported::open(""),
        outcome => outcome,
    }
}

impl Bucket for imported::Bucket {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(Self::get(self, name)?)
    }

    fn set(&mut self, name: &str, value: Option<&[u8]>) -> Result<(), StoreError> {
        Ok(value.map_or_else(|| self.delete(name), |value| Self::set(self, name, value))?)
    }

    fn list(&mut self, take: &mut dyn FnMut(String)) -> Result<(), StoreError> {
        let mut cursor = None;
        loop {
            let page = self.list_keys(cursor)?;
            page.keys.into_iter().for_each(&mut *take);
            let Some(next) = page.cursor else { return Ok(()) };
            cursor = Some(next);
        }
    }
}

impl From<imported::Error> for StoreError {
    fn from(error: imported::Error) -> Self {
        Self(match error {
            imported::Error::NoSuchStore => r#"the host has no bucket called "default" or """#.into(),
            imported::Error::AccessDenied => "the host denies access to its default bucket".into(),
            imported::Error::Other(message) => message,
        })
    }
}
