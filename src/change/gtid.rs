//! A global transaction id, which a change keeps on every server that its transaction reaches.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Fingerprint, Position};
use crate::read::json::number;
use crate::read::position::POS_BITS;

/// Says whether two addresses may be of one transaction on one server. No transaction spans two files.
pub fn share_a_file(one: u64, other: u64) -> bool {
    one >> POS_BITS == other >> POS_BITS
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gtid {
    /// A hash of the server where the transaction began.
    pub server: u64,
    pub number: u64,
}

impl Gtid {
    /// Reads MySQL's `uuid:n`, or MariaDB's `domain-server-n`.
    #[inline(never)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (server, digits) = text.split_at(text.iter().rposition(|byte| !byte.is_ascii_digit())? + 1);
        // A set such as `uuid:1-50` names no transaction.
        let is_single = server.ends_with(b":") || server.ends_with(b"-") && !server.contains(&b':');
        Some(Self { server: xxh3_64(server), number: number::unsigned(digits).filter(|_| is_single)? })
    }

    /// Says whether this transaction is known to be later than `other`.
    pub fn follows(self, other: Self) -> bool {
        self.server == other.server && self.number > other.number
    }

    /// Returns what stands in for the position in a change's name, which then has one `family` in every log.
    pub(super) fn as_position(self) -> Position {
        Position { commit: 0, address: self.number, tie: self.server }
    }

    /// Puts the position back, in `member` alone. A change's `member` is even, and a tombstone's is odd.
    pub(super) fn place(name: Fingerprint, position: &Position) -> Fingerprint {
        let place = xxh3_64_with_seed(&position.address.to_le_bytes(), position.tie);
        Fingerprint { member: (name.member ^ place) & !1, ..name }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_servers_transactions_have_an_order_and_a_set_is_none() {
        let gtid = |text: &str| Gtid::parse(text.as_bytes());
        let follows = |later, earlier| gtid(later).unwrap().follows(gtid(earlier).unwrap());
        assert!(follows("a-1:10", "a-1:9") && follows("0-1-10", "0-1-9"));
        assert!(!follows("a-2:10", "a-1:9") && !follows("0-2-10", "0-1-9") && !follows("a:9", "a:9"));
        assert_eq!(["a-1:1-50", "a:", "7", ""].map(gtid), [None; 4]);
    }
}
