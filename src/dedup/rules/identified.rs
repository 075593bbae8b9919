//! An event with an id has no twins, and no position to say whether an unknown one is new or an old copy.
//!
//! Debezium's run id says that instead. One run sends events in order, so once it has sent the newest that has
//! passed, whatever follows is new. An unknown event before that may be old, and all that is known must follow it.

use serde::{Deserialize, Serialize};

use super::{Case, Ruling};
use crate::change::{Fingerprint, Identified, RowId};
use crate::dedup::Reason;
use crate::dedup::memory::Flags;

/// How far a source's events have come.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Frontier {
    run: Option<u64>,
    /// The last event that passed.
    newest: Fingerprint,
    /// The run has not sent that one yet.
    is_ahead_of_run: bool,
}

impl Case<'_> {
    #[inline(never)]
    pub(super) fn judge_identified(&mut self, row: Option<RowId>, event: &Identified) -> Ruling {
        let Some(source) = self.memory.partitions.source(self.partition, event.source, "events") else {
            return self.pass_unnamed(row, Reason::OverLimit);
        };
        let frontier = self.source(source).frontier;
        let is_behind = frontier.is_some_and(|it| it.is_ahead_of_run || it.run != event.run);
        let now = self.memory.window.clock();
        // Two servers on one topic can use one id.
        let verdict = match self.recall(source, event.name, 0)?.filter(|earlier| earlier.source() == source) {
            Some(earlier) => {
                self.note_replay(source);
                if row.is_some() { self.judge_known(source, row, &earlier, 0)? } else { self.repeat_of(&earlier) }
            }
            None => {
                self.source(source).is_replaying = false;
                self.remember(source, event.name, row, 0, Flags::default());
                Reason::New.into()
            }
        };
        if verdict.passes() && is_behind {
            (self.standing().stirred, self.standing().keyed_doubt_before) = (now, now);
        }
        let newest = frontier.filter(|_| !verdict.passes()).map_or(event.name, |it| it.newest);
        self.source(source).frontier =
            Some(Frontier { run: event.run, newest, is_ahead_of_run: is_behind && newest != event.name });
        Ok(verdict)
    }
}
