//! Entries hold no time, so a few of them are noted with theirs. `status` says from these how far back the proof reaches.

use crate::dedup::rules::Clock;

const PER_REACH: u64 = 32;

/// The clock and the source time of some entries, oldest first.
#[derive(Debug, Default)]
pub struct Milestones(pub Vec<(Clock, i64)>);

impl Milestones {
    /// `reach` is the number of changes that the filter keeps.
    #[inline(always)]
    pub fn is_due(&self, now: Clock, reach: u64) -> bool {
        self.0.last().is_none_or(|&(last, _)| now.saturating_sub(last) > reach / PER_REACH)
    }

    /// `oldest` is the clock of the partition's oldest entry.
    #[cold]
    pub fn add(&mut self, now: Clock, time_ms: i64, oldest: Clock) {
        self.0.retain(|&(clock, _)| clock >= oldest);
        // A quiet partition's entries can outlast the reach.
        if self.0.len() as u64 > 2 * PER_REACH {
            self.0.remove(1);
        }
        self.0.push((now, time_ms));
    }

    /// Returns a source time from which on every change is kept.
    pub fn first_from(&self, oldest: Clock) -> Option<i64> {
        self.0.iter().find(|&&(clock, _)| clock >= oldest).map(|&(_, time_ms)| time_ms)
    }
}
