//! The code that is generated from `wit/`, and the conversions that every interface needs.

pub use self::floodmark::cdc::types::{BrokerRecord, Error};
use crate::read::dump::TooLong;
use crate::read::packed::Malformed;
use crate::read::record::{Headers, Record};
use crate::store::{StateError, StoreError};

#[cfg(not(feature = "wasi-keyvalue"))]
wit_bindgen::generate!({ world: "floodmark" });
#[cfg(feature = "wasi-keyvalue")]
wit_bindgen::generate!({ path: ["wit", "wit/keyvalue"], world: "floodmark:keyvalue/floodmark-keyvalue", generate_all });

pub struct Component;

// A native build only checks the code: its linker refuses the names of the exports.
#[cfg(target_arch = "wasm32")]
export!(Component);

/// Lends a record to `use_record`, with its headers packed into `scratch`.
pub fn with_record<T>(record: &BrokerRecord, scratch: &mut Vec<u8>, use_record: impl FnOnce(&Record<'_>) -> T) -> T {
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

impl From<TooLong> for Error {
    fn from(error: TooLong) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<Malformed> for Error {
    fn from(error: Malformed) -> Self {
        Self::Invalid(error.to_string())
    }
}
