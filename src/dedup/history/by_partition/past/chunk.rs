//! Some of one partition's entries, in the order in which they passed.

use super::spans::Span;
use crate::change::Fingerprint;
use crate::dedup::history::by_partition::entry::Entry;
use crate::dedup::history::ring::{Index, Ring};
use crate::dedup::rules::Clock;

#[derive(Debug)]
pub struct Chunk {
    entries: Ring<Entry>,
    by_name: Index,
}

/// A chunk that is in the store.
#[derive(Debug, Clone, Copy)]
pub struct Sealed {
    /// The clock of its first entry, which names it.
    pub first: Clock,
    pub last: Clock,
    pub entries: u32,
}

/// All that stays in memory of a sealed chunk.
#[derive(Debug, Clone)]
pub struct Summary {
    pub sealed: Sealed,
    /// For each source that it holds, by its number in the partition.
    pub spans: Vec<(usize, Span)>,
}

impl Default for Chunk {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl Chunk {
    /// The ring never wraps: a chunk is sealed long before that.
    pub fn new(entries: Vec<Entry>) -> Self {
        Self { entries: Ring::new(entries, 1 << 26), by_name: Index::default() }
    }

    #[inline(always)]
    pub fn entries(&self) -> &[Entry] {
        self.entries.slots()
    }

    #[inline(always)]
    pub fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.by_name = Index::default();
    }

    /// Returns the last entry of this name.
    pub fn find(&mut self, name: Fingerprint) -> Option<Entry> {
        let (hash_of, is_wanted) = (|it: &Entry| Some({ it.fingerprint }.short_hash()), |it: &Entry| it.is(name));
        self.by_name.find(&self.entries, hash_of, name.short_hash(), is_wanted).copied()
    }
}
