//! A snapshot that starts again reads its rows at a new position. They pass, since a row may have changed between
//! the two, but a sink may have had them already.

use super::decision::{Decision, Doubt};
use super::doubt;
use super::facts::RowHistory;
use crate::change::{Change, Fingerprint};
use crate::dedup::Reason;

/// Decides on a read that has no position, and follows all that its partition has had.
///
/// No replay brings it again, but a producer can, and with it the changes that followed it. So its doubt ends if the
/// partition's next change is new, or of another run.
pub fn read(row: Option<RowHistory>) -> Decision {
    let is_of_other_log = |row: RowHistory| row.highest.is_none() && row.name != Fingerprint::default();
    if row.is_some_and(|row| row.doubt.exists() || is_of_other_log(row)) {
        doubt::unnamed(Reason::Snapshot, row)
    } else {
        Decision::pass(Reason::Snapshot, Doubt::UntilMovedUp)
    }
}

/// The address of the first snapshot that a source has shown.
#[derive(Debug, Clone, Copy, Default)]
pub struct FirstSnapshot(pub Option<u64>);

impl FirstSnapshot {
    /// Takes note of a snapshot's read, and says whether it is of another snapshot.
    pub fn is_followed_by(&mut self, read: &Change) -> bool {
        // Where each key has a log of its own, the rows of one snapshot need not share a position.
        read.has_one_order && *self.0.get_or_insert(read.position.address) != read.position.address
    }
}
