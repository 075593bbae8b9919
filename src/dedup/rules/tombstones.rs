//! A tombstone says nothing itself. It is named by the delete before it, and shares that delete's doubt.

use super::decision::{Decision, Doubt};
use super::doubt;
use super::facts::{Delete, RowHistory};
use crate::dedup::Reason;

/// A crash can fall between a delete and its tombstone, so a new tombstone may follow a dropped delete.
pub fn unknown(delete: &Delete, row: Option<RowHistory>) -> Decision {
    let is_overtaken = row.is_some_and(|row| row.name != delete.name);
    if !is_overtaken && !row.is_some_and(|row| row.doubt.exists()) {
        return Decision::pass(Reason::New, Doubt::None);
    }
    let doubt = doubt::of_possible_copy(delete.address, row);
    let doubt = if delete.is_in_visit { doubt } else { doubt.outside_visit() };
    Decision::pass(if is_overtaken { Reason::OutOfOrder } else { Reason::New }, doubt)
}
