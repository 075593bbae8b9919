//! The rules of floodmark. They do no I/O and read no clock; all state goes through [`store::Store`].
//!
//! A record goes one way: its bytes ([`record`]), its `envelope`, its position and fingerprint ([`change`]), and
//! a verdict ([`dedup`]). [`watermarks`] and [`coordinates`] answer the two other questions about it.

#![cfg_attr(fuzzing, allow(missing_docs))]

pub mod avro;
pub mod change;
#[cfg(feature = "component")]
#[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
mod component;
mod connectors;
pub mod coordinates;
pub mod dedup;
pub mod dump;
mod envelope;
mod json;
pub mod limits;
pub mod module;
pub mod packed;
pub mod record;
pub mod store;
pub mod watermarks;

/// What the fuzzers in `tests/fuzz/` hold against their oracles.
#[cfg(fuzzing)]
pub mod internals {
    pub use crate::envelope::{Envelope, Field, Shapes};
    pub use crate::json::{number, skip_value, unescape};
}
