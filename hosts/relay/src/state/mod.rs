//! The filter's state, in Kafka and in the relay's own copy.

mod history_topic;
pub mod inspect;
pub mod mirror;
mod pieces;
pub mod topics;
