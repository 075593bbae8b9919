//! The memory of a host that names no partition, replays what it has delivered, and has little room: Redpanda.
//!
//! It goes by key. A key lives in one partition, so among one key's records the offsets give an order. Each record
//! is judged against the entries that its key made at *earlier* offsets. What it made at this offset or later may
//! never have been written, and counts for nothing: that is all it takes to be safe when the broker replays.

mod census;
mod entry;
mod lookup;
mod memory;
mod sources;
mod spans;
mod trail;
mod truncates;
mod window;

pub use lookup::ByKey;
pub use memory::Memory;
