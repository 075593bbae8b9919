//! The WebAssembly component: the rules behind the interfaces in `wit/`. No rule is written here.

mod coordinates;
mod dedup;
mod watermarks;

use self::floodmark::cdc::store as imported;
use self::floodmark::cdc::types::{BrokerRecord, Error};
use crate::packed::Malformed;
use crate::record::{Headers, Record};
use crate::store::{Pair, StateError, Store, StoreError, Write};

wit_bindgen::generate!({ world: "floodmark" });

struct Component;

// A native build only checks the code: its linker refuses the names of the exports.
#[cfg(target_arch = "wasm32")]
export!(Component);

/// The store that the host provides.
struct HostStore;

impl Store for HostStore {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let values = imported::get(keys).map_err(StoreError)?;
        if values.len() != keys.len() {
            return Err(StoreError(format!("it gave {} values for {} keys", values.len(), keys.len())));
        }
        Ok(values)
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        imported::scan(prefix, start, limit).map_err(StoreError)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        imported::write(&batch).map_err(StoreError)
    }
}

/// Lends a record to `use_record`, with its headers packed into `scratch`.
fn with_record<T>(record: &BrokerRecord, scratch: &mut Vec<u8>, use_record: impl FnOnce(&Record<'_>) -> T) -> T {
    scratch.clear();
    for header in &record.headers {
        Headers::append(scratch, header.name.as_bytes(), header.value.as_deref().unwrap_or_default());
    }
    use_record(&Record {
        topic: &record.topic,
        partition: record.partition,
        offset: record.offset,
        timestamp_ms: record.timestamp_ms,
        key: record.key.as_deref().unwrap_or_default(),
        value: record.value.as_deref().unwrap_or_default(),
        headers: Headers(scratch),
    })
}

impl From<StateError> for Error {
    fn from(error: StateError) -> Self {
        match error {
            StateError::Store(StoreError(message)) => Self::Store(message),
            unusable => Self::State(unusable.to_string()),
        }
    }
}

impl From<Malformed> for Error {
    fn from(error: Malformed) -> Self {
        Self::Invalid(error.to_string())
    }
}
