//! The rule of `rules::identified`, for one key. Its *visit* is a stretch of events that are known to be in order.

use super::Filter;
use super::change::Case;
use super::entry::{Entry, Fact};
use crate::change::{Fingerprint, Identified};
use crate::dedup::Reason;
use crate::dedup::memory::Flags;

impl Filter {
    #[inline(never)]
    pub(super) fn judge_identified(&mut self, case: &Case, event: &Identified) -> Reason {
        let Some(row) = case.row else { return Reason::NoKey };
        let mut entry = Entry::after(case.latest.as_ref(), row, case.offset);
        // Two servers on one topic can use one id.
        entry.set_name(Fingerprint { family: event.name.family ^ event.source, ..event.name }, 1);
        let is_new_run = entry.enter_run(event.run.unwrap_or(0));
        let earlier = self.history.last_of_family(&entry, |earlier| earlier.is_copy_of(&entry));
        let (reason, doubt) = match earlier.zip(case.latest) {
            None => (Reason::New, Flags::default()),
            Some((earlier, latest)) if latest.row_history().casts_doubt_on(earlier.offset, None) => {
                (Reason::InDoubt, latest.doubt)
            }
            Some((earlier, latest)) if event.run.is_some() && entry.visit_began_after(earlier.offset) => {
                (Reason::InDoubt, latest.doubt)
            }
            Some(_) => return self.conclude(entry, Reason::Repeat),
        };
        if is_new_run || case.latest.is_some_and(|latest| latest.is(Fact::Dropped)) {
            entry.restart_visit();
        }
        entry.pass(doubt);
        self.conclude(entry, reason)
    }
}
