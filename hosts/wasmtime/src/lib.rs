//! Runs the floodmark component in wasmtime.

pub mod stores;
