//! A deterministic simulator, and the recordings of real streams.
//!
//! A [`Workload`] gives a [`Stream`] of Debezium's records, which knows the truth about each and can check any
//! filter's output against the promises.

mod promises;
pub mod recordings;
mod stream;
mod world;

pub use promises::{Promise, Violation};
pub use stream::{Delivered, Effect, Form, Place, Stream, Topic, Truth};
pub use world::{Action, Flavor, Keys, Reading, Step, Table, Workload};
