//! A deterministic simulator, and the recordings of real streams.
//!
//! A [`Workload`] gives a [`Stream`] of Debezium's records, which knows the truth about each and can check any
//! filter's output against the promises. A [`Scenario`] adds a host and a store that fail, and drives a [`Subject`].

mod disk;
mod host;
mod promises;
pub mod recordings;
mod redpanda;
mod scenario;
mod shrink;
mod stream;
mod subject;
mod tearing;
mod world;

pub use disk::{Disk, Fault, Recovery};
pub use host::{Host, Run};
pub use promises::{Demand, Excuse, Promise, Violation};
pub use scenario::{Coverage, Scenario};
pub use stream::{Delivered, Effect, Form, Place, Stream, Topic, Truth};
pub use subject::{Failure, Open, Subject, native};
pub use tearing::Tearing;
pub use world::{Action, Flavor, Keys, Reading, Reread, Step, Table, Workload};
