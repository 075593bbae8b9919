//! Flattening leaves a delete nothing but its key. One run sends a partition's records in the log's order, so the
//! record just before the delete names it.

use super::decision::{Decision, Doubt};
use super::doubt;
use super::facts::{Earlier, Predecessor, RowHistory};
use crate::dedup::Reason;

/// A producer that sends a batch again can put a delete after any record. Only one that followed a new change,
/// and that no copy of its own run has followed, is known to have had its true name.
pub fn is_proof(earlier: &Earlier) -> bool {
    !earlier.is_still_doubtful
}

/// The doubt of a delete after a new change ends if the next change is new as well, or of another run.
pub fn unknown(predecessor: Predecessor, row: Option<RowHistory>) -> Decision {
    if predecessor.was_new {
        Decision::pass(Reason::New, Doubt::UntilMovedUp)
    } else {
        doubt::unnamed(Reason::LoneTombstone, row)
    }
}
