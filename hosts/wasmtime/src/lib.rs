//! Runs the floodmark component in wasmtime.
//!
//! ```
//! use floodmark_host::dedup::Settings;
//! use floodmark_host::{Filter, Record, stores::MemoryStore};
//!
//! let values = [7, 8].map(|lsn| format!(r#"{{"source":{{"connector":"postgresql","lsn":{lsn}}},"op":"u"}}"#));
//! let record = Record { topic: "orders", partition: Some(0), key: b"1", ..Record::default() };
//! let [first, second] = values.each_ref().map(|value| Record { value: value.as_bytes(), ..record });
//!
//! let mut filter = Filter::open(MemoryStore::default(), Settings::default())?;
//! let verdicts = filter.judge(&[first, second, first])?;
//! assert!(verdicts[1].passes() && !verdicts[2].passes());
//! // Write the records that pass, and only then:
//! filter.commit(None)?;
//! # Ok::<(), floodmark_host::Error>(())
//! ```
//!
//! [`Instance`] offers the rest: watermarks, coordinates, and a stream's status.

mod bindings;
mod component;
mod context;
mod convert;
mod coordinates;
mod described;
mod dumps;
mod error;
mod filter;
mod instance;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod linux_memory;
mod schemas;
mod tracker;
mod watermarks;
mod with_schemas;

pub use bindings::exports::floodmark::cdc::dedup::Notice;
pub use component::{Component, WASM};
pub use coordinates::Coordinates;
pub use dumps::Sifted;
pub use error::Error;
pub use filter::Filter;
pub use floodmark::describe;
pub use floodmark::packed::Batch;
pub use floodmark::record::{Headers, Record};
#[doc(inline)]
pub use floodmark_stores as stores;
pub use instance::{DEFAULT_MEMORY_LIMIT_BYTES, Instance};
pub use schemas::SchemaSource;
pub use tracker::Tracker;
pub use watermarks::View;

/// The settings of a [`Filter`], and its answers.
pub mod dedup {
    pub use floodmark::change::{Decoded, Identity, Locator, Operation, Position, Preset};
    pub use floodmark::dedup::{
        Counters, DEFAULT_REREAD_DEPTH, DEFAULT_WINDOW, Delivery, Original, PartitionStatus, Reach, Reason, Settings,
        Sink, Stats, Strategy, TimeRange, Verdict,
    };
}

/// What a [`View`] and a [`Tracker`] take and give.
pub mod view {
    pub use floodmark::watermarks::{
        Change, Delta, KeyValue, Partition, TrackerSettings, ViewSummary, Watermark, Zone,
    };

    pub use crate::tracker::Answers;
    pub use crate::watermarks::Reading;
}

/// What [`Coordinates`] takes and gives. These are the types of `wit/coordinates.wit`.
pub mod coordinate {
    pub use crate::bindings::exports::floodmark::cdc::coordinates::{Coordinate, Decoded, PluginPosition, Position};
}
