//! Rows without a key are dealt to the partitions afresh in a replay, and have no order except against a truncate.

use super::changes;
use super::decision::{Decision, Doubt};
use super::facts::{Arrival, Earlier, Occurrence, Spread};
use crate::dedup::Reason;

pub fn known(earlier: &Earlier, spread: Spread, ignores_doubt: bool) -> Decision {
    // Half way through a position, this may be a twin whose predecessor went to another partition this time.
    if spread != Spread::One && !earlier.is_in_whole_visit {
        // If the partition is the only one after all, a truncate that removed this row must pass again.
        let may_undo_truncate = earlier.may_be_truncated && spread == Spread::Unknown;
        Decision::pass(Reason::NoKey, if may_undo_truncate { Doubt::UntilNewChange } else { Doubt::None })
    } else if earlier.is_doubted && !ignores_doubt || earlier.lies_ahead {
        Decision::pass(Reason::InDoubt, Doubt::UntilNewChange)
    } else {
        Decision::repeat(earlier.original)
    }
}

#[inline(always)]
pub fn unknown(occurrence: Occurrence, arrival: Arrival, spread: impl FnOnce() -> Spread) -> Decision {
    let decision = changes::unknown(0, occurrence, arrival, None);
    let may_undo_truncate = arrival.may_be_missed && spread() != Spread::Several;
    if may_undo_truncate { decision } else { Decision { doubt: Doubt::None, ..decision } }
}
