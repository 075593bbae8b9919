//! The key-value interface through which all state goes, and the form of its keys and values.

mod interface;
mod key;
mod memory;
mod unordered;
pub mod value;

pub use interface::{
    HISTORY_IN_MEMORY, HISTORY_ON_DISK, Pair, StateError, Store, StoreError, Write, delete_all, for_each_page, get_all,
};
pub use key::{Key, KeyReader, Space};
pub use memory::MemoryStore;
pub use unordered::{Bucket, Unordered};
