//! A partition's unbroken stay at one position.

use super::tallies::{Tallies, Tally};
use crate::change::{Fingerprint, Position, RowId};
use crate::dedup::rules::{Clock, Occurrence};

#[derive(Debug, Default)]
pub struct Visit {
    pub position: Position,
    pub since: Clock,
    /// Counts a source's visits, and names this one in the store.
    pub serial: u64,
    /// It began above everything seen, so nothing from before it can come in it.
    pub is_fresh: bool,
    /// It began at the position's first record, as far as can be told.
    pub is_whole: bool,
    /// Some doubt waits for the partition to move up from here.
    pub holds_doubt: bool,
    /// The source's time at its first record.
    pub time_ms: Option<i64>,
    /// Another time has come since. MySQL misdates the rest of a transaction in which it resumes, so from there on a
    /// copy can look new.
    pub has_mixed_times: bool,
    pub is_given_up: bool,
    pub tallies: Tallies,
}

impl Visit {
    #[inline]
    pub fn restart(&mut self, position: Position, time_ms: Option<i64>, since: Clock) {
        (self.position, self.time_ms, self.since) = (position, time_ms, since);
        (self.holds_doubt, self.has_mixed_times, self.is_given_up) = (false, false, false);
        self.forget_tallies();
    }

    /// Stops counting, and frees the memory.
    pub fn give_up(&mut self) {
        self.is_given_up = true;
        self.forget_tallies();
    }

    /// Counts a record, unless the visit has `limit` of them.
    #[inline(always)]
    pub fn count(&mut self, name: Fingerprint, row: Option<RowId>, trusts_key: bool, limit: usize) -> Occurrence {
        match self.tallies.next(name, row.filter(|_| trusts_key)) {
            Occurrence::Again(occurrence) => Occurrence::Again(occurrence),
            _ if self.is_given_up => Occurrence::Uncounted,
            Occurrence::Next(occurrence) if self.tallies.len() < limit => {
                let row = row.map_or(0, |row| row.get() as u32);
                self.tallies.push(Tally { family: name.family, row, member: name.member as u32, occurrence });
                Occurrence::Next(occurrence)
            }
            _ => {
                self.give_up();
                Occurrence::Uncounted
            }
        }
    }

    #[inline(always)]
    fn forget_tallies(&mut self) {
        self.serial = self.serial.saturating_add(1);
        self.tallies.clear();
    }
}
