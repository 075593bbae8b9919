//! The highest position seen.

use serde::{Deserialize, Serialize};

use crate::change::Position;

/// The top of a set of positions, some of which may not say where their commit lies.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mark {
    /// The highest commit and address among those that say.
    committed: (u128, u64),
    /// The highest address among those that do not.
    loose_address: u64,
    highest_address: u64,
}

impl Mark {
    #[inline]
    pub fn raise(&mut self, position: &Position) {
        self.highest_address = self.highest_address.max(position.address);
        match position.commit {
            0 => self.loose_address = self.loose_address.max(position.address),
            commit => self.committed = self.committed.max((commit, position.address)),
        }
    }

    pub fn highest_address(&self) -> u64 {
        self.highest_address
    }

    pub fn merged(self, other: Self) -> Self {
        Self {
            committed: self.committed.max(other.committed),
            loose_address: self.loose_address.max(other.loose_address),
            highest_address: self.highest_address.max(other.highest_address),
        }
    }

    /// Says whether no record at `position` can have been seen, even one that gave its commit otherwise.
    #[inline]
    pub fn is_exceeded_by(&self, position: &Position) -> bool {
        match position.commit {
            0 => position.address > self.highest_address,
            commit => (commit, position.address) > self.committed && position.address > self.loose_address,
        }
    }

    /// Says whether a higher position has been seen.
    #[inline]
    pub fn is_above(&self, position: &Position) -> bool {
        match position.commit {
            0 => position.address < self.highest_address,
            commit => (commit, position.address) < self.committed,
        }
    }

    /// Says whether a later transaction has been seen, which no interleaving can explain.
    pub fn is_past_commit_of(&self, position: &Position) -> bool {
        (1..self.committed.0).contains(&position.commit)
    }
}
