//! The last N records, and which of them count for the record in hand.

use std::cell::Cell;

use super::entry::{Entry, Fact, Offset, SpanId};
use super::spans::Spans;
use crate::change::RowId;
use crate::dedup::history::ring::{Index, Ring};

#[derive(Debug)]
pub struct Window {
    entries: Ring<Entry>,
    by_row: Index,
    by_family: Index,
    /// No entry's key has reached a higher address.
    highest: u64,
    /// The highest address of an entry that has left.
    pub evicted: Option<u64>,
    pub spans: Spans,
}

impl Window {
    pub const RECORD_BYTES: usize = size_of::<Entry>() + 2 * Index::ITEM_BYTES;

    pub fn new(size: usize) -> Self {
        Self {
            entries: Ring::new(Vec::with_capacity(size), size),
            by_row: Index::full_size(size),
            by_family: Index::full_size(size),
            highest: 0,
            evicted: None,
            spans: Spans::new(),
        }
    }

    /// Returns whether the batch goes on from the one before it.
    pub fn begin_batch(&mut self, first: Offset, next: Offset) -> bool {
        let last_span = self.spans.current;
        if self.spans.extend(first, next) {
            return self.spans.current == last_span;
        }
        self.spans.begin(first, next);
        if (last_span, self.spans.current) != (0, 0) && self.spans.current == SpanId::MIN {
            // The ids have wrapped, so old entries would seem to be of new spans.
            self.forget_all();
        }
        false
    }

    pub fn push(&mut self, mut entry: Entry) {
        entry.span = self.spans.current;
        self.highest = self.highest.max(entry.highest);
        let oldest = self.entries.push(entry).filter(|oldest| !oldest.is(Fact::Forgotten));
        self.evicted = self.evicted.max(oldest.map(|oldest| oldest.highest));
    }

    /// Returns a key's last entry before `offset`, unless that is forgotten or lies beyond a gap.
    ///
    /// `family` is that of the record in hand, if it is a change.
    pub fn latest(&mut self, row: RowId, offset: Offset, family: Option<u64>) -> Option<Entry> {
        let newest = self.newest_before(row, Offset::MAX)?;
        let latest = if newest.offset < offset {
            newest
        } else {
            self.spans.overtake(newest.span);
            self.spans.join(newest.span);
            let is_replay = self.has_had(row, offset, family);
            self.forget_row_from(row, if is_replay { offset } else { 0 });
            self.newest_before(row, offset)?
        };
        self.spans.join(latest.span);
        Some(latest).filter(|latest| counts(&self.spans, latest))
    }

    /// Says whether a key has any entry, even one that does not count.
    pub fn has_row(&mut self, row: RowId) -> bool {
        self.newest_before(row, Offset::MAX).is_some()
    }

    /// Returns the last entry before `entry` that is of its key and its family, and is `wanted`.
    pub fn last_of_family(&mut self, entry: &Entry, wanted: impl Fn(&Entry) -> bool) -> Option<Entry> {
        // The search goes from new entries to old, so their offsets should fall. An entry whose offset does not was
        // made before the broker replayed that offset, and its output may have been lost.
        let bound = Cell::new(entry.offset);
        let is_wanted = |earlier: &Entry| {
            let stands = (earlier.row, earlier.family) == (entry.row, entry.family) && earlier.offset < bound.get();
            if stands {
                bound.set(earlier.offset);
            }
            stands && wanted(earlier)
        };
        let hash_of = |entry: &Entry| (entry.family != 0).then_some(entry.family as u32);
        let found = self.by_family.find(&self.entries, hash_of, entry.family as u32, is_wanted);
        found.copied().filter(|found| counts(&self.spans, found))
    }

    /// Edits those of the last `count` entries that are their key's newest.
    pub fn edit_newest(&mut self, count: usize, edit: impl Fn(&mut Entry)) {
        for age in 0..count {
            let Some(&mut entry) = self.entries.get_mut(age) else { return };
            let is_newest =
                age == 0 || self.newest_before(entry.row, Offset::MAX).is_some_and(|it| it.offset == entry.offset);
            if let Some(entry) = self.entries.get_mut(age).filter(|_| is_newest) {
                edit(entry);
            }
        }
    }

    pub fn forget_all(&mut self) {
        self.forget_from(0, |_| true);
        self.evicted = None;
    }

    /// Forgets those of the `wanted` entries whose key had reached `address`.
    #[cold]
    pub fn forget_from(&mut self, address: u64, wanted: impl Fn(&Entry) -> bool) {
        if address > self.highest {
            return;
        }
        for age in 0..self.entries.len() {
            if let Some(entry) = self.entries.get_mut(age) {
                entry.note(Fact::Forgotten, entry.highest >= address && wanted(entry));
            }
        }
    }

    /// Says whether the key has had such a record at this very offset. If not, it has moved to another partition.
    #[cold]
    fn has_had(&mut self, row: RowId, offset: Offset, family: Option<u64>) -> bool {
        // A change that was dropped for lying below the mark has no name.
        let is_alike =
            |entry: &Entry| family.is_none_or(|it| it == entry.family) || entry.family == 0 && entry.is(Fact::Dropped);
        self.newest_before(row, offset + 1).is_some_and(|entry| entry.offset == offset && is_alike(&entry))
    }

    #[cold]
    fn forget_row_from(&mut self, row: RowId, offset: Offset) {
        self.by_row.edit_while(&mut self.entries, row_hash, row.get() as u32, |entry| {
            let is_own = { entry.row } == row;
            entry.note(Fact::Forgotten, is_own && entry.offset >= offset);
            !is_own || entry.offset >= offset
        });
    }

    fn newest_before(&mut self, row: RowId, offset: Offset) -> Option<Entry> {
        let is_wanted = |entry: &Entry| { entry.row } == row && entry.offset < offset;
        self.by_row.find(&self.entries, row_hash, row.get() as u32, is_wanted).copied()
    }
}

fn row_hash(entry: &Entry) -> Option<u32> {
    Some({ entry.row }.get() as u32)
}

fn counts(spans: &Spans, entry: &Entry) -> bool {
    !entry.is(Fact::Forgotten) && spans.reaches(entry.span)
}
