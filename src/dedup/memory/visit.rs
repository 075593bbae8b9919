//! A partition's unbroken stay at one position, and how often each change has come in it.
//!
//! Two real changes can be equal in every field, such as identical rows of one `COPY`. Such *twins* are told from
//! copies by counting: the n-th occurrence in a visit is a repeat only if n have passed before.

use serde::{Deserialize, Serialize};

use super::entry::Clock;
use super::ring::{Index, Ring};
use crate::change::{Fingerprint, Position, RowId};

/// Up to this many tallies are searched without an index, and are not charged to the window.
const SHORT_VISIT: usize = 16;

/// One record of a visit. Hashes are cut short: a collision only makes a repeat look like a twin.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Tally {
    #[serde(with = "postcard::fixint::le")]
    family: u64,
    #[serde(with = "postcard::fixint::le")]
    row: u32,
    #[serde(with = "postcard::fixint::le")]
    member: u32,
    occurrence: u32,
}

/// Which of several equal changes a record is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occurrence {
    /// The n-th in this visit.
    Next(u32),
    /// The n-th once more: its row has said the same thing twice running.
    Again(u32),
    /// The visit has outgrown the window.
    Uncounted,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Visit {
    pub position: Position,
    pub since: Clock,
    /// Counts a source's visits, and names this one in the store.
    pub serial: u64,
    /// It began above everything seen, so nothing from before it can come in it.
    pub is_fresh: bool,
    /// It began at the position's first record, as far as can be told.
    pub is_from_below: bool,
    /// Some doubt waits for the partition to move up from here.
    pub holds_doubt: bool,
    /// The source's time at its first record.
    pub time_ms: Option<i64>,
    /// Another time has come since. MySQL misdates the rest of a transaction in which it resumes, so from there on a
    /// copy can look new.
    pub has_mixed_times: bool,
    is_outgrown: bool,
    #[serde(skip, default = "no_tallies")]
    tallies: Ring<Tally>,
    #[serde(skip)]
    indexes: Option<Box<Indexes>>,
}

#[derive(Debug, Default)]
struct Indexes {
    by_family: Index,
    by_row: Index,
}

/// The ring never wraps: a visit is given up before that.
fn no_tallies() -> Ring<Tally> {
    Ring::new(Vec::new(), 1 << 26)
}

impl Visit {
    pub fn none_yet() -> Self {
        Self {
            position: Position::default(),
            since: 0,
            serial: 0,
            is_fresh: false,
            is_from_below: false,
            holds_doubt: false,
            time_ms: None,
            has_mixed_times: false,
            is_outgrown: false,
            tallies: no_tallies(),
            indexes: None,
        }
    }

    #[inline]
    pub fn restart(&mut self, position: Position, since: Clock, is_fresh: bool, is_from_below: bool) {
        (self.position, self.since, self.is_fresh, self.is_from_below) = (position, since, is_fresh, is_from_below);
        (self.holds_doubt, self.is_outgrown) = (false, false);
        self.forget_tallies();
    }

    /// Stops counting, and frees the memory.
    pub fn give_up(&mut self) {
        self.is_outgrown = true;
        self.forget_tallies();
    }

    /// Returns the number of tallies that count against the window.
    #[inline]
    pub fn weight(&self) -> usize {
        self.tallies.len().saturating_sub(SHORT_VISIT)
    }

    /// Counts a record. `unique_row` is its row, if that cannot make this change twice running.
    #[inline(always)]
    pub fn count(&mut self, name: Fingerprint, row: Option<RowId>, unique_row: bool, limit: usize) -> Occurrence {
        let family = name.family;
        let short_row = row.map_or(0, |row| row.get() as u32);
        let before = self.last_of_family(family).map_or(0, |tally| tally.occurrence);
        if before > 0 && unique_row && self.last_of_row(short_row).is_some_and(|last| last.family == family) {
            return Occurrence::Again(before);
        }
        if self.tallies.len() >= limit || before == u32::MAX {
            self.give_up();
        }
        if self.is_outgrown {
            return Occurrence::Uncounted;
        }
        self.tallies.push(Tally { family, row: short_row, member: name.member as u32, occurrence: before + 1 });
        Occurrence::Next(before + 1)
    }

    /// Says whether this very occurrence of a change, or the delete of this tombstone, has come in the visit.
    pub fn has_met(&mut self, name: Fingerprint) -> bool {
        self.last_of_family(name.family).is_some_and(|tally| name.twins_before(tally.member) < tally.occurrence)
    }

    #[inline(always)]
    fn last_of_family(&mut self, family: u64) -> Option<&Tally> {
        let is_wanted = |tally: &Tally| tally.family == family;
        if self.tallies.len() <= SHORT_VISIT {
            self.tallies.slots().iter().rfind(|tally| is_wanted(tally))
        } else {
            let index = &mut self.indexes.get_or_insert_default().by_family;
            index.find(&self.tallies, |tally| Some(tally.family as u32), family as u32, is_wanted)
        }
    }

    /// Returns the tallies after the first `skipped`.
    pub fn tallies_after(&self, skipped: usize) -> impl Iterator<Item = &Tally> {
        self.tallies.newest(self.tallies.len() - skipped)
    }

    pub fn restore(&mut self, tallies: Vec<Tally>) {
        for tally in tallies {
            self.tallies.push(tally);
        }
    }

    fn last_of_row(&mut self, row: u32) -> Option<&Tally> {
        if self.tallies.len() <= SHORT_VISIT {
            return self.tallies.slots().iter().rfind(|tally| tally.row == row);
        }
        self.indexes.get_or_insert_default().by_row.find(
            &self.tallies,
            |tally| Some(tally.row),
            row,
            |tally| tally.row == row,
        )
    }

    #[inline]
    fn forget_tallies(&mut self) {
        self.serial = self.serial.saturating_add(1);
        if self.tallies.len() > SHORT_VISIT {
            (self.tallies, self.indexes) = (no_tallies(), None);
        }
        self.tallies.clear();
    }
}
