//! A place in a database's log.

/// A place in one source's log. The rules keep each source's positions apart, and compare only within one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    /// Orders transactions as the connector delivers them. Zero if the record does not say.
    pub commit: u128,
    /// Where the change itself was logged. It may fall from one transaction to the next, but seldom for one key.
    pub address: u64,
    /// Tells apart the positions that share an address. It gives no order.
    pub tie: u64,
}

impl Position {
    /// Returns a position in a log that is written in the order of its commits.
    pub fn in_commit_order(address: u64, tie: u64) -> Self {
        Self { commit: address.into(), address, tie }
    }

    /// Says whether two records come from one entry of the log. `commit` is left out: a copy may lack it.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        (self.address, self.tie) == (other.address, other.tie)
    }

    /// Says whether a move from here to `next` shows that this position has been played to its end.
    #[inline]
    pub(crate) fn is_left_upwards_by(&self, next: &Self) -> bool {
        self.is_below(next) && self.address != next.address
    }

    /// Says whether this position is delivered before `other`, as far as the two tell.
    #[inline]
    pub fn is_below(&self, other: &Self) -> bool {
        if self.commit == 0 || other.commit == 0 {
            self.address < other.address
        } else {
            (self.commit, self.address) < (other.commit, other.address)
        }
    }
}

/// In a log that has GTIDs, an address is the number of a file, and then this many bits of a place in it.
pub const POS_BITS: u32 = 36;
