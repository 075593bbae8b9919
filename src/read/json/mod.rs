//! The pieces of JSON that are read with SIMD. serde_json is the oracle of each.

#[cfg(test)]
pub mod arbitrary;
mod block;
pub mod number;
mod ranges;
mod skip;
mod unescape;
#[cfg(target_arch = "x86_64")]
mod unescape_avx2;
#[cfg(target_arch = "x86_64")]
mod unescape_binary;
mod walk;
mod write;

pub use block::has_at;
pub use ranges::ByteRanges;
pub use skip::skip_value;
pub use unescape::unescape;
pub use walk::{all_members, elements, members, only_member, skip_whitespace, unquoted};
pub use write::Writer;
