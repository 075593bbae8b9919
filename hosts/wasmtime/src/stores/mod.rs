//! Where the component's state lives: in memory, in a file, or on a Redis server.

pub mod conformance;
mod redb;

pub use floodmark::store::{MemoryStore, Pair, Store, StoreError, Write};

pub use self::redb::RedbStore;

/// What a program means to do with a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Be its one writer, and create it if it is absent.
    Create,
    /// Be its one writer. It must exist.
    Write,
    /// Only read it. It must exist.
    Read,
}
