//! The start of every change's name.

use super::fingerprint::{Fingerprinter, HashKey};
use super::key::Key;
use super::{Event, Operation, Position, Reading};

/// Stands in for the partition in the name of a change that can land on any.
const ANY_PARTITION: u64 = u64::MAX;

/// What, beside the record, goes into the names of one partition's changes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Naming {
    pub key: HashKey,
    /// The topic's number in this filter, which only selects its shapes.
    pub topic: usize,
    pub partition: u64,
    pub truncates_by_partition: bool,
    /// The filter keeps all 128 bits of a name, so the position can lie in one half, and the GTID in the other.
    pub uses_gtids: bool,
    /// The partition has entries of format version 1, in which a row's id depends on its partition.
    pub has_former_rows: bool,
    /// A change is named as an older connector would have sent it, whose source times are whole seconds.
    pub has_whole_seconds: bool,
}

impl Naming {
    /// Returns the naming under which a change has one name on all its topic's partitions.
    pub fn for_any_partition(self) -> Self {
        Self { partition: ANY_PARTITION, uses_gtids: false, ..self }
    }

    #[inline(always)]
    pub(super) fn time_ms(&self, time_ms: i64) -> i64 {
        if self.has_whole_seconds { time_ms - time_ms % 1000 } else { time_ms }
    }

    #[inline(always)]
    pub(super) fn reading(&self, key: Key<'_>, event: Event) -> Reading {
        let former_row = if self.has_former_rows { self.key.row(self.partition, key.former_row) } else { None };
        Reading { row: self.key.row(0, key.row), former_row, event }
    }

    #[inline(always)]
    pub(super) fn hasher(&self, operation: Operation, position: &Position, key: &[u8]) -> Fingerprinter {
        let is_shared = operation == Operation::Truncate && !self.truncates_by_partition;
        let mut hasher = self.key.hasher();
        hasher.word(if is_shared { ANY_PARTITION } else { self.partition });
        hasher.word(position.address).word(position.tie).bytes(key);
        hasher
    }
}
