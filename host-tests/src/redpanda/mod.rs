//! A stand-in for the part of Redpanda that runs data transforms, after its source of December 2024.
//!
//! [`Transform::load`] checks and compiles a module, as a deploy does. A [`Vm`] is one instance of it, which takes
//! a batch at a time. [`run`] plays the broker around one: partitions interleave, progress is committed late, and
//! replays and restarts strike where a seed says.
//!
//! ```no_run
//! use floodmark_host_tests::redpanda::{Payload, Record, Schedule, Settings, Transform, guest, run};
//!
//! let identity = Transform::load(&guest("identity")?)?;
//! let payload = Payload::new(Some(b"key"), Some(b"value"), &[]);
//! let partitions = [vec![Record { offset: 0, timestamp_ms: 0, payload }]];
//! let schedule = Schedule { replays: 3, restarts: 1, ..Schedule::calm(7) };
//! let outcome = run(&identity, &Settings::default(), &partitions, &schedule)?;
//! assert_eq!(outcome.outputs[0][0].committed().count(), 1);
//! # anyhow::Ok(())
//! ```

mod driver;
mod guests;
mod imports;
pub mod load;
mod processor;
mod record;
mod settings;
mod topics;
mod transform;
mod validate;
mod vm;
mod wire;

pub use driver::{Outcome, Schedule, run};
pub use guests::{floodmark, guest};
pub use processor::OutputPartition;
pub use record::{Header, Payload, Record, Written};
pub use settings::Settings;
pub use topics::{Passed, Topics, steady_batches};
pub use transform::Transform;
pub use vm::{Level, LogLine, Usage, Vm};
