//! A replay can reach back past all that is kept. To remember its old changes would push out those that it has yet to
//! reach, and it would pass whole. So where nothing is kept behind the window, they only put their keys in doubt.

use super::facts::AgainstMark;
use super::rewinds::WEAK;
use crate::change::Change;

/// Without source times, a replay this many windows long is taken for a rewind after all.
const WINDOWS_OF_A_REWIND: u32 = 10;

/// Says whether an unknown change is from a replay that has outrun the window. A rewound log's changes are newer.
pub fn is_outrun(change: &Change, forgotten: Option<u64>, mark: AgainstMark) -> bool {
    forgotten >= Some(change.position.address) && !mark.is_newer
}

/// Returns how strongly such a change speaks for a rewind, if at all.
pub fn sign(change: &Change, mark: AgainstMark, window: u32) -> Option<u32> {
    let one_in = window.div_ceil(super::rewinds::ENOUGH / WINDOWS_OF_A_REWIND);
    (!mark.is_older && change.fingerprint.short_hash().is_multiple_of(one_in)).then_some(WEAK)
}
