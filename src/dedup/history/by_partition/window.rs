//! The last N records that passed, over all partitions.

use std::cell::Cell;

use super::entry::Entry;
use crate::change::{Fingerprint, RowId};
use crate::dedup::Error;
use crate::dedup::history::ring::{Index, Ring};
use crate::dedup::rules::Clock;

#[derive(Debug)]
pub struct Window {
    entries: Ring<Entry>,
    by_fingerprint: Index,
    by_row: Index,
    by_family: Index,
    clock: Clock,
}

impl Window {
    /// Reserves room for `size` entries. It costs address space only, until it is used.
    pub fn reserve(size: usize) -> Result<Vec<Entry>, Error> {
        let mut entries = Vec::new();
        entries.try_reserve_exact(size).map_err(|_| {
            Error::Invalid(format!(
                "a window of {size} changes does not fit; raise the memory limit, or lower the window"
            ))
        })?;
        Ok(entries)
    }

    /// Takes at most `size` entries, oldest first and all before `clock`.
    pub fn new(entries: Vec<Entry>, size: usize, clock: Clock) -> Self {
        let [by_fingerprint, by_row, by_family] = Default::default();
        Self { entries: Ring::new(entries, size), by_fingerprint, by_row, by_family, clock }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Returns the clock of the next entry.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// Returns the entry that had to make room, if any.
    #[inline(always)]
    pub fn push(&mut self, entry: Entry) -> Option<Entry> {
        self.clock += 1;
        self.entries.push(entry)
    }

    /// The same for a stored entry, which has had its clock.
    pub fn restore(&mut self, entry: Entry) -> Option<Entry> {
        self.entries.push(entry)
    }

    /// Returns the entries made since the window was loaded, from `clock` on.
    pub fn since(&self, clock: Clock) -> impl Iterator<Item = &Entry> {
        self.entries.newest((self.clock - clock).min(self.len() as u64) as usize)
    }

    /// Returns the last time that this change passed.
    pub fn find(&mut self, wanted: Fingerprint) -> Option<Entry> {
        let hash_of = |entry: &Entry| entry.name().map(Fingerprint::short_hash);
        self.by_fingerprint.find(&self.entries, hash_of, wanted.short_hash(), |entry| entry.is(wanted)).copied()
    }

    /// Returns the first change from `clock` on that has this family, and a GTID. Returns none if `most` are exceeded.
    #[cold]
    pub fn first_of_family(&mut self, family: u64, clock: Clock, most: u32) -> Option<Entry> {
        let (first, count) = (Cell::new(None), Cell::new(0));
        let ends_search = |entry: &Entry| {
            // An odd member is a tombstone's.
            if entry.clock() >= clock && { entry.fingerprint.family } == family && entry.fingerprint.member & 1 == 0 {
                first.set(Some(*entry));
                count.set(count.get() + 1);
            }
            entry.clock() < clock || count.get() > most
        };
        self.by_family.find(&self.entries, |entry| entry.name().map(|it| it.family as u32), family as u32, ends_search);
        first.get().filter(|_| count.get() <= most)
    }

    /// Returns the last record that passed for this row.
    pub fn latest(&mut self, row: RowId) -> Option<Entry> {
        let hash = |row: RowId| row.get() as u32;
        self.by_row
            .find(&self.entries, |entry| entry.row.map(hash), hash(row), |entry| { entry.row } == Some(row))
            .copied()
    }
}
