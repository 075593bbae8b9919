//! What the store holds, and how far it is behind the memory.

use std::collections::{BTreeMap, VecDeque};

use super::v2;
use crate::dedup::rules::Clock;
use crate::store::Write;

#[derive(Debug, Default)]
pub struct Journal {
    /// For each partition, by its number in the filter.
    pub(super) saved: Vec<Saved>,
    /// Entries from here on are not stored.
    pub(super) unsaved_from: Clock,
    /// The entries that have left the window since the last commit, by their keys.
    pub(super) unsaved_archive: BTreeMap<Vec<u8>, v2::Archived>,
    /// The history's new chunks, by their keys.
    pub(super) unsaved_chunks: BTreeMap<Vec<u8>, UnsavedChunk>,
    pub(super) unsaved_chunk_bytes: usize,
    /// The keys of the chunks that have left the history since the last commit.
    pub(super) forgotten: Vec<Vec<u8>>,
    /// Keys that a write left behind when it stopped half way.
    pub(super) leftovers: Vec<Vec<u8>>,
    /// The store holds the sign of a commit that stopped half way.
    pub(super) is_unfinished: bool,
    /// Those that the heads hold, or the filter's own once it has adopted them.
    pub(super) identities: Vec<v2::Identity>,
}

/// What the store holds of one partition.
#[derive(Debug, Default)]
pub struct Saved {
    pub chunks: VecDeque<Chunk>,
    pub entries: usize,
    /// For each source, the visit that has chunks.
    pub visits: Vec<SavedVisit>,
    /// The ledger's pages below this one are known to be gone.
    pub trimmed_to: i64,
    pub former_rows_before: Clock,
    pub rows_serial: u32,
}

#[derive(Debug)]
pub struct UnsavedChunk {
    pub summary: Write,
    pub stored: Vec<u8>,
}

#[derive(Debug, Clone, Copy)]
pub struct Chunk {
    pub first: Clock,
    pub last: Clock,
    pub entries: usize,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct SavedVisit {
    pub serial: u64,
    pub chunks: usize,
}
