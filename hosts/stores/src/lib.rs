//! Where the component's state lives: in memory, in a file, or on a Redis server.
//!
//! `floodmark_host::stores` is this crate. The Redis store needs the feature `redis`, which `floodmark-host` turns on.

mod access;
pub mod conformance;
mod location;
mod redb;
#[cfg(feature = "redis")]
mod redis;

pub use floodmark::store::{HISTORY_IN_MEMORY, HISTORY_ON_DISK, MemoryStore, Pair, Store, StoreError, Write};

pub use self::access::Access;
pub use self::location::{display_name, is_url, open};
pub use self::redb::RedbStore;
#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
