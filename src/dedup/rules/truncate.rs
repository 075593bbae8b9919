//! A truncate has no key and no twins, can land on any partition, and affects every row.

use super::{Case, Ruling};
use crate::change::Change;
use crate::dedup::Reason;
use crate::dedup::memory::Flags;

impl Case<'_> {
    pub(super) fn judge_truncate(&mut self, source: usize, change: &Change) -> Ruling {
        let (now, position) = (self.memory.window.clock(), &change.position);
        let reason = if let Some(earlier) = self.recall(source, change.fingerprint, position.address)? {
            self.note_replay(source);
            // A doubtful record may have brought back a row that the truncate removed.
            if earlier.partition as usize != self.partition || earlier.clock() >= self.standing().stirred {
                return Ok(self.repeat_of(&earlier));
            }
            Reason::InDoubt
        } else if self.source(source).visit.is_fresh {
            Reason::New
        } else if self.source(source).may_have_missed(position) {
            Reason::BeforeWindow
        } else {
            Reason::OutOfOrder
        };

        // An old truncate empties the sink, so all that came after it must come again.
        if reason != Reason::New {
            self.standing().keyed_doubt_before = now;
        }
        // One that is merely out of order is a copy of one that went to another partition.
        if matches!(reason, Reason::InDoubt | Reason::BeforeWindow) && !self.topic_has_several_partitions() {
            self.standing().keyless_doubt_before = now;
        }
        // Its lock orders it after every lower address, even where records do not give their commits.
        let log = self.source(source);
        log.forgotten = log.forgotten.max(position.address.checked_sub(1));
        let flags = Flags::default().with(Flags::DOUBTFUL, reason != Reason::New);
        self.remember(source, change.fingerprint, None, position.address, flags);
        Ok(reason.into())
    }
}
