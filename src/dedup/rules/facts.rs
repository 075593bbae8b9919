//! What a history can tell the rules about the record in hand.

use super::decision::Doubt;
use crate::change::{Change, Fingerprint, Identified};
use crate::dedup::{Original, Reason};

/// Orders what a history remembers. "Before" and "since" in the rules mean this order.
pub type Clock = u64;

/// What the record in hand is judged as.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    Change {
        change: &'a Change,
        awaits_tombstone: bool,
    },
    /// The tombstone of this delete.
    Tombstone(&'a Delete),
    /// A delete that has only a key, after this record.
    BareDelete(Predecessor),
    Marker(Fingerprint),
    Event(&'a Identified),
    /// Nothing names the record, for this reason.
    Unnamed(Reason),
}

/// Which of several equal changes in a visit a record is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occurrence {
    /// The n-th.
    Next(u32),
    /// The n-th once more: a trusted key has said the same thing twice running.
    Again(u32),
    /// The visit has outgrown the history.
    Uncounted,
}

/// How many partitions the record's topic has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    One,
    /// One has been seen, and a second may have yet to show itself.
    Unknown,
    Several,
}

/// The last time that this very change passed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Earlier {
    pub original: Original,
    pub name: Fingerprint,
    pub passed_at: Clock,
    pub was_doubtful: bool,
    /// No move up has ended that doubt.
    pub is_still_doubtful: bool,
    /// The original has the offset of the record in hand, so its output may have been lost.
    pub is_this_record: bool,
    /// The original has a later offset than the record in hand, which is then no copy of it.
    pub lies_ahead: bool,
    /// Something doubtful has passed in the original's partition since, for any row.
    pub has_doubt_since: bool,
    /// A doubt that reaches beyond one row has come since.
    pub is_doubted: bool,
    /// Records have gone by unseen since, so the record in hand may be a twin whose count is too low.
    pub may_be_miscounted: bool,
    /// Only a truncate's original can be on another partition.
    pub is_elsewhere: bool,
    /// The key may have records on other partitions.
    pub may_have_moved: bool,
    /// The present visit has seen its position from the start.
    pub is_in_whole_visit: bool,
    /// A truncate may have removed the original's row.
    pub may_be_truncated: bool,
    /// When the source's positions last went back for good.
    pub rewound_at: Option<Clock>,
}

/// The last record that passed for a row.
#[derive(Debug, Clone, Copy)]
pub struct RowHistory {
    pub passed_at: Clock,
    /// Zero if the record had no name, or the history cannot tell.
    pub name: Fingerprint,
    /// The highest address that has passed for the row, if it compares with the address in hand.
    pub highest: Option<u64>,
    /// The doubt that still stands.
    pub doubt: Doubt,
    /// That record has come in the present visit too, so the record in hand follows it.
    pub is_in_visit: bool,
}

impl RowHistory {
    /// Stands for a row of which only this is known: it may have passed as late as `passed_at`.
    pub fn vague(passed_at: Clock, doubt: Doubt) -> Self {
        Self { passed_at, name: Fingerprint::default(), highest: None, doubt, is_in_visit: false }
    }
}

/// Where a change that the history does not know has come.
#[derive(Debug, Clone, Copy, Default)]
pub struct Arrival {
    /// The visit began above everything seen.
    pub is_fresh: bool,
    /// The visit may have been joined half way, or its records differ in source time.
    pub is_suspect: bool,
    /// The change lies below the first position seen, or not above the highest forgotten.
    pub may_be_missed: bool,
    pub mark: AgainstMark,
}

/// How a change compares with its source's mark.
#[derive(Debug, Clone, Copy, Default)]
pub struct AgainstMark {
    pub is_below: bool,
    /// A later transaction has been seen, which no interleaving can explain.
    pub is_in_earlier_transaction: bool,
    /// Its source time is later than the mark's.
    pub is_newer: bool,
    pub is_older: bool,
}

/// The delete that came just before a tombstone, for its key.
#[derive(Debug, Clone, Copy)]
pub struct Delete {
    pub name: Fingerprint,
    pub address: u64,
    pub fate: Fate,
    /// The partition is still at the delete's position.
    pub is_in_visit: bool,
}

/// The record just before the one in hand in its partition, which the same run has sent, and which has a name.
#[derive(Debug, Clone, Copy)]
pub struct Predecessor {
    /// It was an undoubted new change, or a bare delete after one.
    pub was_new: bool,
}

/// What became of a delete.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It passed, and so does its tombstone, without a look-up.
    New,
    /// It was dropped without proof.
    BelowMark,
    /// It passed without being counted, so it gives its tombstone no name.
    Uncounted,
    /// Its tombstone must be looked up.
    Other,
}
