//! A filter's memory in the store. `docs/stored-format.md` describes it.
//!
//! Everything belongs to one partition, so a partition can be saved and restored alone. Its *head* says which of
//! its chunks count, and is written after them: a write that stops half way leaves the previous commit.

mod inspect;
pub mod keys;
mod ledger;
mod load;
mod save;
mod shrink;

use std::collections::VecDeque;
use std::ops::Range;

pub use inspect::{bookmark, reset, status};
pub use keys::partition_of_key;
pub use load::load;
pub use save::save;
use serde::{Deserialize, Serialize};

use super::Strategy;
use super::memory::{Clock, Ledger, Standing, Tally};
use crate::store::{StateError, value};

/// A visit's tallies go into chunks of this size. The rest stay in the head.
const TALLIES_PER_CHUNK: usize = 256;

/// The value under a partition's own key, which a [`Sequel`] follows from format version 2 on.
#[derive(Debug, Serialize, Deserialize)]
struct Head<Standing> {
    strategy: Strategy,
    window: u32,
    /// The filter's clock at this commit.
    clock: Clock,
    /// Only chunks that begin in this range count, and only up to its end. A write that stopped half way can have
    /// added entries to the last.
    stored: Range<Clock>,
    /// The number of entries in the chunks that count, which shows if one is missing.
    entries: u32,
    /// For each source, the number of chunks of its visit, and the tallies after those.
    visits: Vec<(usize, Vec<Tally>)>,
    standing: Standing,
}

/// What format version 2 adds to a head.
#[derive(Debug, Serialize, Deserialize)]
struct Sequel<Ledger> {
    ledger: Ledger,
    former_rows_before: Clock,
}

/// Reads a head of any format version.
fn decode_head(key: &[u8], stored: &[u8]) -> Result<(Head<Standing>, Sequel<Ledger>), StateError> {
    if value::version(stored) != Some(1) {
        return value::decode(key, stored);
    }
    let head: Head<Standing> = value::decode(key, stored)?;
    let sequel = Sequel { ledger: Ledger::after(head.standing.last_offset), former_rows_before: head.clock };
    Ok((head, sequel))
}

/// A window chunk's value: whole entries, end to end.
#[derive(Debug, Deserialize)]
struct Entries<'a>(&'a [u8]);

impl Serialize for Entries<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// What the store holds of one partition.
#[derive(Debug, Default)]
pub struct Saved {
    chunks: VecDeque<Chunk>,
    entries: usize,
    /// For each source, the visit that has chunks.
    visits: Vec<SavedVisit>,
    /// The ledger's pages below this one are known to be gone.
    trimmed_to: i64,
}

#[derive(Debug, Clone, Copy)]
struct Chunk {
    first: Clock,
    last: Clock,
    entries: usize,
}

#[derive(Debug, Clone, Copy, Default)]
struct SavedVisit {
    serial: u64,
    chunks: usize,
}

/// How far the store is behind the memory.
#[derive(Debug, Default)]
pub struct Journal {
    /// Entries from here on are not stored.
    unsaved_from: Clock,
    /// Keys that a write left behind when it stopped half way.
    leftovers: Vec<Vec<u8>>,
    /// The store holds the sign of a commit that stopped half way.
    is_unfinished: bool,
}
