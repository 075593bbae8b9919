//! A filter's memory in the store. `docs/stored-format.md` describes it.
//!
//! Everything belongs to one partition, so a partition can be saved and restored alone. Its *head* says which of
//! its chunks count, and is written after them: a write that stops half way leaves the previous commit.

mod frozen;
mod history;
mod identity;
mod inspect;
mod journal;
mod keys;
mod ledger;
mod load;
mod save;
mod shelf;
mod shrink;
mod v1;
mod v2;
mod v3;

pub use identity::adopt_identity;
pub use inspect::{bookmark, reach, reset, status};
pub use journal::Journal;
pub use keys::partition_of_key;
pub use load::load;
pub use save::save;
pub use shelf::Shelf;
