//! Two real changes can be equal in every field, such as identical rows of one `COPY`. Such *twins* are told from
//! copies by counting: the n-th occurrence in a visit is a repeat only if n have passed before.

use super::facts::{Earlier, RowHistory};
use crate::change::Change;
use crate::dedup::Settings;

/// Says whether the key names one row, which cannot make this change twice running.
pub fn trusts_key(change: &Change, has_key: bool, settings: &Settings) -> bool {
    has_key && !settings.keys_not_unique && !change.can_follow_itself
}

/// Says whether a copy passed in the name of this twin, so that the real twin is only now here.
///
/// The sign is that the row's last output has come before the twin in this visit, although it passed after it.
pub fn passed_too_early(earlier: &Earlier, row: &RowHistory) -> bool {
    // A copy that first went to another partition looks new too. Only a whole visit shows the true order.
    let may_have_been_copy = earlier.was_doubtful || earlier.may_have_moved && earlier.is_in_whole_visit;
    let is_other_change = row.name != earlier.name && row.name != earlier.name.tombstone();
    may_have_been_copy && row.is_in_visit && is_other_change
}
