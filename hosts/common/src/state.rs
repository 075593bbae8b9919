//! Starts the component on the store that `--state` names.

use std::env;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, anyhow};
use floodmark_host::dedup::Settings;
use floodmark_host::stores::{self, Access, MemoryStore, RedbStore, Store, StoreError};
use floodmark_host::{Component, DEFAULT_MEMORY_LIMIT_BYTES, Error, Filter, Instance};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

static MACHINE_CODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/floodmark.cwasm"));

const PASSWORD_VARIABLE: &str = "FLOODMARK_REDIS_PASSWORD";

/// The stream that the program's filters use, in any store.
pub const STREAM: &str = "default";

/// Returns the component, which is compiled again if this processor lacks a feature of the one that built the program.
fn component() -> Result<Component, Error> {
    // SAFETY: the build script wrote this with `Component::serialize`.
    let component = unsafe { Component::deserialize(MACHINE_CODE) }.or_else(|_| Component::builtin());
    page_out(MACHINE_CODE);
    component
}

/// wasmtime has made a copy, so the program's own need not stay in memory.
fn page_out(constant: &'static [u8]) {
    #[repr(align(65536))]
    struct LargestPage(#[expect(dead_code)] [u8; 65536]);
    // SAFETY: any bytes make a page. These are never written, so they come back from the program's file if needed.
    unsafe {
        let pages = constant.align_to::<LargestPage>().1;
        libc::madvise(pages.as_ptr().cast_mut().cast(), size_of_val(pages), libc::MADV_DONTNEED);
    }
}

/// Starts the component on `store`.
pub fn start(store: impl Store + Send + 'static) -> Result<Instance, Error> {
    Instance::with(&component()?, store, DEFAULT_MEMORY_LIMIT_BYTES)
}

/// Opens a filter on `store`, with a limit on memory that suits the window.
pub fn open_filter(store: impl Store + Send + 'static, settings: Settings) -> Result<Filter, Error> {
    Filter::open_in(Instance::with(&component()?, store, Filter::memory_limit_bytes(&settings))?, settings)
}

/// Opens the store at `location`. Without a location, the state lasts for this run only.
pub fn open(location: Option<&str>, access: Access) -> Result<Box<dyn Store + Send>> {
    Ok(match location {
        Some(location) => stores::open(with_password(location).as_deref().unwrap_or(location), access)?,
        None => Box::new(MemoryStore::default()),
    })
}

/// Adds the environment's password, if there is any, to a URL that has no password.
fn with_password(location: &str) -> Option<String> {
    let password = env::var_os(PASSWORD_VARIABLE).filter(|password| !password.is_empty())?;
    let (scheme, rest) = location.split_once("://")?;
    let (credentials, address) = rest.rsplit_once('@').unwrap_or(("", rest));
    let (user, given) = credentials.split_once(':').unwrap_or((credentials, ""));
    let password = percent_encode(password.as_bytes(), NON_ALPHANUMERIC);
    given.is_empty().then(|| format!("{scheme}://{user}:{password}@{address}"))
}

/// Returns a store in a file that ends with the process.
pub fn temporary() -> Result<RedbStore, StoreError> {
    let failure = |cause| StoreError(format!("cannot make a temporary file: {cause}; set TMPDIR"));
    RedbStore::temporary(tempfile::tempfile().map_err(failure)?)
}

/// Adds the state's name to an error about its contents. The component does not know the name.
pub fn name_in(error: anyhow::Error, location: Option<&str>) -> anyhow::Error {
    match (error.downcast_ref(), location) {
        (Some(Error::State(cause) | Error::Conflict(cause)), Some(location)) => {
            anyhow!("{}: {cause}", stores::display_name(location))
        }
        _ => error,
    }
}

/// Runs `work` on the state at `location`.
pub fn with_instance<T>(
    location: Option<&str>,
    access: Access,
    work: impl FnOnce(&mut Instance) -> Result<T>,
) -> Result<T> {
    work(&mut start(open(location, access)?)?).map_err(|error| name_in(error, location))
}
