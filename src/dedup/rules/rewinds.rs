//! Positions can go back for good, after a failover, a restore or a binlog reset.
//!
//! New changes then pass like any others. Noticing it raises an alarm, and starts a new mark, so that they do not
//! stay under suspicion of being old copies.

use super::facts::{AgainstMark, Clock};
use crate::change::{Change, Position};
use crate::dedup::Reason;

/// A rewind is 50 strong signs, or 1,000 weak ones.
pub(super) const ENOUGH: u32 = 1000;
pub(super) const STRONG: u32 = 20;
pub(super) const WEAK: u32 = 1;

/// The unknown changes that have come below the mark, with no repeat among them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Evidence {
    pub weight: u32,
    pub began: Clock,
    pub last: Position,
    pub highest_address: u64,
}

impl Evidence {
    /// Adds a sign, and says whether there is enough.
    pub fn add(&mut self, position: &Position, sign: u32, passed_at: Clock) -> bool {
        if self.weight == 0 {
            *self = Self { began: passed_at, ..Self::default() };
        }
        // A rewound log moves forward. Shuffled records do not.
        if position.is_below(&self.last) {
            self.weight /= 2;
        }
        self.weight = self.weight.saturating_add(sign);
        (self.last, self.highest_address) = (*position, self.highest_address.max(position.address));
        self.weight >= ENOUGH
    }
}

/// Returns how strongly an unknown change that has passed for `reason` speaks for a rewind, if at all.
pub fn sign(change: &Change, reason: Reason, mark: AgainstMark, mixes_partitions: bool) -> Option<u32> {
    let has_commit = change.position.commit > 0;
    let is_below = if has_commit { mark.is_in_earlier_transaction } else { mark.is_below };
    // Another key's log, or another partition, may lag as far as it likes.
    let may_lag = !change.has_one_order || mixes_partitions && mark.is_older;
    // An older change is more likely a replay that reaches far back, and a row's newest a transaction that came late.
    let has_other_cause = mark.is_older || !has_commit && reason == Reason::New;
    (is_below && !may_lag).then_some(if has_other_cause { WEAK } else { STRONG })
}
