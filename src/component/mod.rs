//! The WebAssembly component: the rules behind the interfaces in `wit/`. No rule is written here.

mod coordinates;
mod dedup;
#[cfg_attr(feature = "wasi-keyvalue", path = "wasi_store.rs")]
#[cfg_attr(not(feature = "wasi-keyvalue"), path = "own_store.rs")]
mod host_store;
mod schemas;
mod watermarks;

use self::floodmark::cdc::types::{BrokerRecord, Error};
use self::host_store::HostStore;
use self::schemas::Supply;
use crate::packed::Malformed;
use crate::record::{Headers, Record};
use crate::store::{StateError, StoreError};

#[cfg(not(feature = "wasi-keyvalue"))]
wit_bindgen::generate!({ world: "floodmark" });
#[cfg(feature = "wasi-keyvalue")]
wit_bindgen::generate!({ path: ["wit", "wit/keyvalue"], world: "floodmark:keyvalue/floodmark-keyvalue", generate_all });

struct Component;

// A native build only checks the code: its linker refuses the names of the exports.
#[cfg(target_arch = "wasm32")]
export!(Component);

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
