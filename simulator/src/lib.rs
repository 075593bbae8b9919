//! A deterministic simulator.

pub mod recordings;
