//! `floodmark relay`: from Kafka topics to Kafka topics, exactly once. `docs/relay.md` gives the argument.
//!
//! A `session` is one stay in the consumer group, which `poll_loop` drives. Each assignment begins with a `takeover` of
//! the state. Then `owned_partitions` turns batches into transactions. After a `setback`, a new session begins.

mod admin;
mod arguments;
mod cluster;
mod group;
mod history_topic;
mod http;
mod inspect;
mod metrics;
mod mirror;
mod names;
mod native;
mod outputs;
mod owned_partitions;
mod poll_loop;
mod properties;
mod reader;
mod records;
mod register;
mod relay;
mod resume_point;
mod retention;
mod route;
mod run;
mod session;
mod setback;
mod state_topic;
mod takeover;
mod topics;
mod writer;

pub use arguments::Arguments;
pub use cluster::Address;
pub use inspect::with_instance;
pub use run::run;
