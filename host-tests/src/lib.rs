//! Loads the built files as a host would.

pub mod redis_server;
pub mod redpanda;
pub mod watched_store;
