//! Doubt keeps a sink from being left in the past.
//!
//! A record that passes may still be an old copy. Dropping its successors would then leave the sink with an old row,
//! so they pass again, until a change that is surely new passes or the row's newest position is played to its end.

use super::decision::{Decision, Doubt};
use super::facts::{Earlier, RowHistory};
use crate::dedup::Reason;

/// Says whether a possible old copy has passed for the row since the repeat last did.
pub fn stands_against(earlier: &Earlier, row: &RowHistory) -> bool {
    // Across a rewind, positions cannot say which of two changes is the older.
    let spans_rewind = earlier.rewound_at.is_some_and(|rewind| earlier.passed_at < rewind && rewind <= row.passed_at);
    row.passed_at > earlier.passed_at && (row.doubt.exists() || spans_rewind)
}

/// Returns the doubt of a record at `address` that passes although it may be a copy.
pub fn of_possible_copy(address: u64, row: Option<RowHistory>) -> Doubt {
    match row {
        Some(row) if !has_order(&row) => Doubt::OutOfPlace,
        Some(row) if row.highest > Some(address) => Doubt::UntilNewChange,
        _ => Doubt::UntilMovedUp,
    }
}

/// Decides on a record that cannot be named, and so may be a copy of anything.
pub fn unnamed(reason: Reason, row: Option<RowHistory>) -> Decision {
    Decision::pass(reason, if row.as_ref().is_some_and(has_order) { Doubt::UntilNewChange } else { Doubt::OutOfPlace })
}

/// Says whether addresses still show which change is the row's newest. After a rewind or another source, they do not.
fn has_order(row: &RowHistory) -> bool {
    row.doubt != Doubt::OutOfPlace && row.highest.is_some()
}
