//! The questions that the rules ask of a memory.

use super::decision::Decision;
use super::facts::{AgainstMark, Arrival, Delete, Earlier, Occurrence, Predecessor, RowHistory, Spread, Subject};
use crate::change::Change;
use crate::dedup::Reason;

/// A memory, opened at one record. It gives facts, and decides nothing.
///
/// The judge calls `take_delete`, then `enter`, then the other questions, and `record`. Only the last two
/// questions come after that. A history that is not
/// sure of a fact gives the answer that lets the record pass.
pub trait History {
    type Error;

    /// Returns the key's last record, if that was a delete. Any next record for the key ends the wait for a tombstone.
    fn take_delete(&mut self) -> Option<Delete>;

    fn predecessor(&self) -> Option<Predecessor>;

    /// Says whether the record is known to follow all that its partition has had.
    fn is_onward(&self) -> bool;

    /// Moves to the subject's source and position. Gives a reason if the subject cannot be remembered.
    fn enter(&mut self, subject: &Subject<'_>) -> Result<(), Reason>;

    /// Returns nothing if there is no mark that the change must respect.
    fn mark(&self, change: &Change) -> Option<AgainstMark>;

    /// Weighs a sign of a rewind, and says whether the mark may be that of another log.
    fn may_have_rewound(&mut self, change: &Change, sign: u32) -> bool;

    /// Counts the change in its visit. Only a trusted key gives [`Occurrence::Again`].
    fn count(&mut self, change: &Change, trusts_key: bool) -> Occurrence;

    /// Returns the last time that the subject passed. A change has been counted by then, unless it is a truncate.
    fn earlier(&mut self, subject: &Subject<'_>) -> Result<Option<Earlier>, Self::Error>;

    /// Returns the last record that passed for the key, if that can bear on the record in hand.
    fn row(&mut self) -> Result<Option<RowHistory>, Self::Error>;

    fn arrival(&self, change: &Change) -> Arrival;

    fn spread(&self) -> Spread;

    /// Says whether an event's run has yet to send the newest event that has passed.
    fn run_is_behind(&self, run: Option<u64>) -> bool;

    fn record(&mut self, subject: &Subject<'_>, decision: &Decision);

    /// Says whether a new change without a key may have passed on another partition.
    fn may_be_dealt_elsewhere(&mut self, change: &Change) -> bool;

    /// Takes note of a snapshot's read, and says whether its source has shown another snapshot before.
    fn is_snapshot_again(&mut self, read: &Change) -> bool;
}
