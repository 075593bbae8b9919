//! A host that cannot commit after its output may be given a record again whose output was lost. That record is
//! neither a repeat nor a twin: it gets the verdict that it got before.

use super::decision::{Decision, Doubt, Reach};
use crate::dedup::{Original, Reason};

/// `was_dropped` is the earlier verdict at this offset, if that is remembered.
pub fn decide(was_dropped: Option<bool>, original: Option<Original>) -> Decision {
    let passed = Decision::pass(Reason::BrokerReplay, Doubt::None);
    match (was_dropped, original) {
        // A topic that was made anew has other records at the old offsets, so an offset alone drops nothing.
        (Some(true), Some(original)) => Decision::repeat(original),
        (Some(false), _) => passed,
        // This may be an old copy, so the copies that follow it must pass as well.
        _ => passed.reaching(Reach::EveryRow),
    }
}
