//! `floodmark cutover`: moves a stopped consumer group between the relays' inputs and their outputs.

mod command;
mod plan;
mod search;

pub use command::{Arguments, run};
