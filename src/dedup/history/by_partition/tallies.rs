//! How often each change has come in one visit.

use crate::change::{Fingerprint, RowId};
use crate::dedup::history::ring::{Index, Ring};
use crate::dedup::rules::Occurrence;

/// Up to this many tallies are searched without an index, and are not charged to the window.
const SHORT_VISIT: usize = 16;

/// One record of a visit. Hashes are cut short: a collision only makes a repeat look like a twin.
#[derive(Debug, Clone, Copy)]
pub struct Tally {
    pub family: u64,
    pub row: u32,
    pub member: u32,
    pub occurrence: u32,
}

#[derive(Debug)]
pub struct Tallies {
    all: Ring<Tally>,
    by_family_and_by_row: Option<Box<(Index, Index)>>,
}

impl Default for Tallies {
    /// The ring never wraps: a visit is given up before that.
    fn default() -> Self {
        Self { all: Ring::new(Vec::new(), 1 << 26), by_family_and_by_row: None }
    }
}

impl Tallies {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Returns the number that count against the window.
    pub fn weight(&self) -> usize {
        self.len().saturating_sub(SHORT_VISIT)
    }

    /// Says which occurrence a record would be.
    #[inline(always)]
    pub fn next(&mut self, name: Fingerprint, trusted_row: Option<RowId>) -> Occurrence {
        let before = self.last_of_family(name.family).map_or(0, |tally| tally.occurrence);
        let last_of_row = trusted_row.filter(|_| before > 0).and_then(|row| self.last_of_row(row.get() as u32));
        if last_of_row.is_some_and(|last| last.family == name.family) {
            return Occurrence::Again(before);
        }
        before.checked_add(1).map_or(Occurrence::Uncounted, Occurrence::Next)
    }

    #[inline(always)]
    pub fn push(&mut self, tally: Tally) {
        self.all.push(tally);
    }

    /// Takes note of a record without a name, after which its row has not said anything twice running.
    pub fn interrupt(&mut self, row: RowId) {
        let row = row.get() as u32;
        if self.last_of_row(row).is_some_and(|last| last.occurrence > 0) {
            self.push(Tally { family: 0, row, member: 0, occurrence: 0 });
        }
    }

    /// Says whether this very occurrence of a change, or the delete of this tombstone, has come.
    pub fn has_met(&mut self, name: Fingerprint) -> bool {
        self.last_of_family(name.family).is_some_and(|tally| name.twins_before(tally.member) < tally.occurrence)
    }

    pub fn after(&self, skipped: usize) -> impl Iterator<Item = &Tally> {
        self.all.newest(self.len() - skipped)
    }

    /// Frees the memory of a long visit.
    #[inline(always)]
    pub fn clear(&mut self) {
        if self.len() > SHORT_VISIT {
            self.free();
        }
        self.all.clear();
    }

    #[cold]
    fn free(&mut self) {
        *self = Self::default();
    }

    #[inline(always)]
    fn last_of_family(&mut self, family: u64) -> Option<&Tally> {
        let is_wanted = |tally: &Tally| tally.family == family;
        if self.len() <= SHORT_VISIT {
            return self.all.slots().iter().rfind(|tally| is_wanted(tally));
        }
        let (by_family, _) = &mut **self.by_family_and_by_row.get_or_insert_default();
        by_family.find(&self.all, |tally| Some(tally.family as u32), family as u32, is_wanted)
    }

    fn last_of_row(&mut self, row: u32) -> Option<&Tally> {
        if self.len() <= SHORT_VISIT {
            return self.all.slots().iter().rfind(|tally| tally.row == row);
        }
        let (_, by_row) = &mut **self.by_family_and_by_row.get_or_insert_default();
        by_row.find(&self.all, |tally| Some(tally.row), row, |tally| tally.row == row)
    }
}
