//! Where the component's state lives: in memory, in a file, or on a Redis server.

pub mod conformance;
mod redb;
mod redis;

pub use floodmark::store::{MemoryStore, Pair, Store, StoreError, Write};

pub use self::redb::RedbStore;
pub use self::redis::RedisStore;

/// What a program means to do with a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Be its one writer, and create it if it is absent.
    Create,
    /// Be its one writer. A file must exist.
    Write,
    /// Only read it. A file must exist.
    Read,
}

/// Opens a `redis://` or `rediss://` URL, or else the path of a file.
///
/// ```no_run
/// use floodmark_host::stores::{self, Access};
///
/// let file = stores::open("orders.state", Access::Create)?;
/// let server = stores::open("redis://localhost/0?name=orders", Access::Read)?;
/// # Ok::<(), stores::StoreError>(())
/// ```
pub fn open(location: &str, access: Access) -> Result<Box<dyn Store + Send>, StoreError> {
    Ok(match (is_url(location), access) {
        (true, Access::Read) => Box::new(RedisStore::open_read_only(location)?),
        (true, Access::Create | Access::Write) => Box::new(RedisStore::open(location)?),
        (false, _) => Box::new(RedbStore::open_for(location.as_ref(), access)?),
    })
}

/// Returns a location as a message may show it: a URL loses its user and password.
pub fn display_name(location: &str) -> String {
    if is_url(location) { self::redis::display_name(location) } else { location.into() }
}

/// Says whether a location is a URL. A mistyped one is no path, or its password would end up in a file name.
pub fn is_url(location: &str) -> bool {
    location.contains("://") || location.starts_with("redis:") || location.starts_with("rediss:")
}
