//! A change to a key is dropped only if this very occurrence has passed, and no doubt has come since.

use super::decision::{Decision, Doubt};
use super::facts::{Arrival, Earlier, Occurrence, RowHistory};
use super::{doubt, twins};
use crate::dedup::Reason;

/// Says that no row's history can bear on the repeat, which spares most repeats a look-up.
pub fn is_undisturbed(earlier: &Earlier) -> bool {
    debug_assert!(earlier.has_doubt_since || !earlier.is_doubted, "a doubt of every row is a doubt of some row");
    !(earlier.has_doubt_since || earlier.was_doubtful || earlier.may_have_moved || earlier.lies_ahead)
}

/// Decides on a change that has passed before.
pub fn known(address: u64, earlier: &Earlier, row: Option<RowHistory>) -> Decision {
    let is_behind = |row: RowHistory| doubt::stands_against(earlier, &row) || twins::passed_too_early(earlier, &row);
    if !(earlier.lies_ahead || earlier.is_doubted || row.is_some_and(is_behind)) {
        return Decision::repeat(earlier.original);
    }
    // Moving up through the old log says nothing of what the row has done in the new one.
    let is_from_old_log = row.is_some() && earlier.rewound_at.is_some_and(|rewind| earlier.passed_at < rewind);
    let doubt = if is_from_old_log { Doubt::OutOfPlace } else { doubt::of_possible_copy(address, row) };
    Decision::pass(Reason::InDoubt, doubt)
}

/// Decides on a change that the history does not know. It passes, and the question is what doubt it brings.
#[inline(always)]
pub fn unknown(address: u64, occurrence: Occurrence, arrival: Arrival, row: Option<RowHistory>) -> Decision {
    let is_older = row.is_some_and(|row| row.highest > Some(address));
    let level = row.filter(|row| row.highest == Some(address));
    let reason = match occurrence {
        Occurrence::Uncounted => Reason::VisitTooLong,
        _ if arrival.may_be_missed => Reason::BeforeWindow,
        _ if is_older || level.is_some_and(|row| !row.is_in_visit) => Reason::OutOfOrder,
        Occurrence::Next(1) => Reason::New,
        _ => Reason::Twin,
    };
    // What follows a possible copy at one position is as likely to be one.
    let follows_doubt = level.is_some_and(|row| row.doubt.exists());
    // Newer than the mark and yet below it, the change may be another log's, at an address that its row has had.
    let may_be_of_other_log = level.is_some() && arrival.mark.is_below && arrival.mark.is_newer;
    let doubt = if reason == Reason::New && !arrival.is_suspect && !follows_doubt {
        Doubt::None
    } else if is_older || arrival.may_be_missed || may_be_of_other_log {
        Doubt::OutOfPlace
    } else {
        doubt::of_possible_copy(address, row)
    };
    Decision::pass(reason, doubt)
}
