//! The two memories that answer the rules' questions.

pub mod by_key;
pub mod by_partition;
mod ring;
