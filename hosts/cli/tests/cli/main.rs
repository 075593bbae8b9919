//! The built program, as a user runs it.

mod avro;
mod bad_input;
mod exactly_once;
mod recordings;
mod state;
mod streaming;
mod support;
mod watermarks;
