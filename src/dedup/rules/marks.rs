//! The mark is the highest position seen. Only `ordered` drops a change for lying below it.

use super::facts::AgainstMark;
use super::rewinds::{STRONG, WEAK};
use crate::change::{Change, Position};

pub(super) enum Ruling {
    /// The other rules decide.
    Judge,
    Drop,
    DropUnlessRewound {
        sign: u32,
    },
}

/// `ordered` remembers no change, so only the source's clock can show it a rewind.
pub(super) fn decide(mark: AgainstMark) -> Ruling {
    match mark {
        AgainstMark { is_below: false, .. } => Ruling::Judge,
        AgainstMark { is_newer: false, .. } => Ruling::Drop,
        _ => Ruling::DropUnlessRewound { sign: if mark.is_in_earlier_transaction { STRONG } else { WEAK } },
    }
}

/// The top of a set of positions, some of which may not say where their commit lies.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mark {
    /// The highest commit and address among those that say.
    pub committed: (u128, u64),
    /// The highest address among those that do not.
    pub loose_address: u64,
    pub highest_address: u64,
}

impl Mark {
    #[inline(always)]
    pub fn raise(&mut self, position: &Position) {
        self.highest_address = self.highest_address.max(position.address);
        match position.commit {
            0 => self.loose_address = self.loose_address.max(position.address),
            commit => self.committed = self.committed.max((commit, position.address)),
        }
    }

    pub fn merged(self, other: Self) -> Self {
        Self {
            committed: self.committed.max(other.committed),
            loose_address: self.loose_address.max(other.loose_address),
            highest_address: self.highest_address.max(other.highest_address),
        }
    }

    /// Says whether no record at `position` can have been seen, even one that gave its commit otherwise.
    pub fn is_exceeded_by(&self, position: &Position) -> bool {
        match position.commit {
            0 => position.address > self.highest_address,
            commit => (commit, position.address) > self.committed && position.address > self.loose_address,
        }
    }

    /// `time_ms` is the source's time at the mark.
    pub fn compare(&self, change: &Change, time_ms: Option<i64>) -> AgainstMark {
        let Position { commit, address, .. } = change.position;
        AgainstMark {
            is_below: if commit == 0 { address < self.highest_address } else { (commit, address) < self.committed },
            is_in_earlier_transaction: (1..self.committed.0).contains(&commit),
            is_newer: change.time_ms > time_ms,
            is_older: change.time_ms.is_some() && change.time_ms < time_ms,
        }
    }
}
