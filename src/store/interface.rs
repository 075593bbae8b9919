//! What a host's store does, and how using it can fail.

use super::key;

/// The first byte of every value that this release writes.
pub const FORMAT_VERSION: u8 = 3;

/// The number of changes kept behind the window, in a store on a disk.
pub const HISTORY_ON_DISK: u64 = 20_000_000;

/// The same in a store that is held in memory. It takes about as much there as the default window does.
pub const HISTORY_IN_MEMORY: u64 = 2_000_000;

/// A key and its value.
pub type Pair = (Vec<u8>, Vec<u8>);

/// One step of a write: a put, or a delete if there is no value.
pub type Write = (Vec<u8>, Option<Vec<u8>>);

/// Why a store could not answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

/// Why state could not be read or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StateError {
    /// The store failed.
    #[error("the store failed: {0}")]
    Store(#[from] StoreError),
    /// A value is not what floodmark wrote.
    #[error("the stored value at {key} is damaged: {cause}")]
    Damaged {
        /// The value's key, in readable form.
        key: String,
        /// What is wrong with the value.
        cause: String,
    },
    /// A value has a format that this release does not know.
    #[error(
        "the stored value at {key} has format version {version}, and this release reads version {}; \
         use the newer release that wrote it",
        FORMAT_VERSION
    )]
    UnknownVersion {
        /// The value's key, in readable form.
        key: String,
        /// The version found.
        version: u8,
    },
}

impl StateError {
    /// Says that the value at `key` is damaged.
    pub fn damaged(key: &[u8], cause: impl ToString) -> Self {
        Self::Damaged { key: key::readable(key), cause: cause.to_string() }
    }
}

/// An ordered map of bytes. `wit/store.wit` is the contract.
pub trait Store {
    /// Returns the value of each key, in the order of `keys`.
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError>;

    /// Returns the first `limit` pairs whose keys begin with `prefix` and are not below `start`.
    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError>;

    /// Applies all the steps or, failing that, a leading part of them.
    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError>;

    /// Returns how many changes a filter keeps here behind its window, unless its settings say.
    fn default_history(&self) -> u64 {
        HISTORY_ON_DISK
    }
}

impl<S: Store + ?Sized> Store for Box<S> {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        (**self).get(keys)
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        (**self).scan(prefix, start, limit)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        (**self).write(batch)
    }

    fn default_history(&self) -> u64 {
        (**self).default_history()
    }
}

/// Returns the value of each key. A missing answer is an error, and never passes for a missing value.
pub fn get_all<S: Store + ?Sized>(store: &mut S, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
    match if keys.is_empty() { Vec::new() } else { store.get(keys)? } {
        values if values.len() == keys.len() => Ok(values),
        values => Err(StoreError(format!("it gave {} answers for {} keys", values.len(), keys.len()))),
    }
}

/// Hands `take` each page of the pairs under `prefix`, in order, so that only one page is in memory.
pub fn for_each_page<S: Store + ?Sized>(
    store: &mut S,
    prefix: &[u8],
    page_size: u32,
    mut take: impl FnMut(&mut S, Vec<Pair>) -> Result<(), StateError>,
) -> Result<(), StateError> {
    let mut start = prefix.to_vec();
    loop {
        let page = store.scan(prefix, &start, page_size)?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        start = [last.as_slice(), &[0]].concat();
        let is_last_page = page.len() < page_size as usize;
        take(store, page)?;
        if is_last_page {
            return Ok(());
        }
    }
}

/// Deletes everything under `prefix`, a page at a time.
pub fn delete_all<S: Store + ?Sized>(store: &mut S, prefix: &[u8]) -> Result<(), StateError> {
    for_each_page(store, prefix, 256, |store, page| {
        Ok(store.write(page.into_iter().map(|(key, _)| (key, None)).collect())?)
    })
}
