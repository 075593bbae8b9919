//! Avro's schemas and its binary encoding.

mod compile;
mod cursor;
mod outline;
mod plan;
pub mod to_json;

pub use compile::compile;
pub use outline::{Outline, Scratch};
pub use plan::Plan;
