//! Opens the store that a path or a URL names.

use floodmark::store::{Store, StoreError};

use crate::access::Access;
use crate::redb::RedbStore;

/// Opens a `redis://` or `rediss://` URL, or else the path of a file.
///
/// ```no_run
/// use floodmark_stores::Access;
///
/// let file = floodmark_stores::open("orders.state", Access::Create)?;
/// let server = floodmark_stores::open("redis://localhost/0?name=orders", Access::Read)?;
/// # Ok::<(), floodmark_stores::StoreError>(())
/// ```
pub fn open(location: &str, access: Access) -> Result<Box<dyn Store + Send>, StoreError> {
    match (is_url(location), access) {
        (false, _) => Ok(Box::new(RedbStore::open_for(location.as_ref(), access)?)),
        #[cfg(feature = "redis")]
        (true, Access::Read) => Ok(Box::new(crate::redis::RedisStore::open_read_only(location)?)),
        #[cfg(feature = "redis")]
        (true, Access::Create | Access::Write) => Ok(Box::new(crate::redis::RedisStore::open(location)?)),
        #[cfg(not(feature = "redis"))]
        (true, _) => Err(StoreError(
            "the state is a URL, and this build has no Redis store\n  \
             name a file, or build with the default features, as `make build` does"
                .into(),
        )),
    }
}

/// Returns a location as a message may show it: a URL loses its user and password.
pub fn display_name(location: &str) -> String {
    #[cfg(feature = "redis")]
    if is_url(location)
        && let Some(shown) = crate::redis::display_name(location)
    {
        return shown;
    }
    if is_url(location) { "the state's URL".into() } else { location.into() }
}

/// Says whether a location is a URL. A mistyped URL is no path, or its password would end up in a file name.
pub fn is_url(location: &str) -> bool {
    location.contains("://") || location.starts_with("redis:") || location.starts_with("rediss:")
}
