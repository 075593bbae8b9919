//! The built program, as a user runs it.

mod avro;
mod bad_input;
mod compatibility;
mod exactly_once;
mod forms;
mod limits;
mod manual;
mod recordings;
mod state;
mod streaming;
mod support;
mod watermarks;
