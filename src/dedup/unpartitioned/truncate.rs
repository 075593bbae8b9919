//! A truncate has no key and no twins, can land on any partition, and affects every row.
//!
//! It has an order against the rows only on a topic of one partition, which is assumed until there is proof of more.

use super::change::Case;
use super::runs::RunId;
use super::{Filter, Offset};
use crate::change::{Change, Fingerprint};
use crate::dedup::Reason;

const KEPT_TRUNCATES: usize = 32;

/// A truncate that has passed, and need not pass again.
#[derive(Debug)]
pub struct Truncate {
    name: Fingerprint,
    address: u64,
    offset: Offset,
    timestamp_ms: Option<i64>,
    run: RunId,
}

impl Filter {
    #[cold]
    pub(super) fn judge_truncate(&mut self, case: &Case, change: &Change) -> Reason {
        self.move_to(change, case.offset);
        let (name, address, offset) = (change.fingerprint, change.position.address, case.offset);
        let (is_ordered, runs) = (!self.census.proves_several_partitions(), &self.history.runs);
        // A copy on another partition can be delivered first, so only the broker's time says which is the original.
        let timestamp_ms = case.timestamp_ms;
        let proves = |copy: &&Truncate| {
            (copy.timestamp_ms, copy.offset) <= (timestamp_ms, offset)
                && (!is_ordered || copy.offset <= offset && runs.reaches(copy.run))
        };
        let earlier = self.truncates.iter().filter(proves).rfind(|copy| copy.name == name).map(|copy| copy.offset);
        if earlier.is_some_and(|earlier| earlier != offset) {
            return Reason::Repeat;
        }
        // An old truncate empties the sink, so all that came after it must come again.
        let run = runs.current;
        self.history.forget_from(address, |entry| is_ordered || entry.run == run);
        if earlier.is_some() {
            return Reason::BrokerReplay;
        }
        self.truncates.retain(|later| later.address < address || !is_ordered);
        if self.truncates.len() == KEPT_TRUNCATES {
            self.truncates.remove(0);
        }
        self.truncates.push(Truncate { name, address, offset, timestamp_ms, run });
        Reason::New
    }

    /// A change at `address` has passed. If it brings back a row that a truncate removed, that must pass again.
    #[inline]
    pub(super) fn revive_truncates(&mut self, address: u64, offset: Offset) {
        if !self.truncates.is_empty() && !self.census.proves_several_partitions() {
            self.truncates.retain(|truncate| truncate.address < address || truncate.offset >= offset);
        }
    }
}
