//! Loads the built files as a host would.

pub mod redpanda;
