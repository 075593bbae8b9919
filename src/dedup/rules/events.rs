//! An event with an id has no twins, and no position to say whether an unknown one is new or an old copy.
//!
//! Debezium's run id says that instead. One run sends events in order, so once it has sent the newest that has
//! passed, whatever follows is new.

use super::decision::{Decision, Reach};

/// An event that passes while its run is behind may be old, so all that are known must follow it.
pub fn in_order_of_runs(decision: Decision, run_is_behind: bool) -> Decision {
    if decision.verdict.passes() && run_is_behind { decision.reaching(Reach::EveryKey) } else { decision }
}
