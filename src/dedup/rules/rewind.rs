//! Positions can go back for good, after a failover, a restore or a binlog reset.
//!
//! New changes then pass like any others. Noticing it raises an alarm, and starts a new mark, so that they do not
//! stay under suspicion of being old copies.

use serde::{Deserialize, Serialize};

use super::{Case, Footing};
use crate::change::{Change, Position};
use crate::dedup::memory::{Clock, Mark, Rewind};
use crate::dedup::{Notice, Reason};

/// A rewind is 50 strong signs, or 1,000 weak ones.
const ENOUGH: u32 = 1000;
const STRONG: u32 = 20;
const WEAK: u32 = 1;

/// An unbroken run of unknown changes below the mark.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Run {
    evidence: u32,
    began: Clock,
    last: Position,
    highest_address: u64,
}

impl Run {
    /// Returns whether the run has gone on long enough.
    pub fn extend(&mut self, position: &Position, sign: u32, passed_at: Clock) -> bool {
        if self.evidence == 0 {
            *self = Self { began: passed_at, ..Self::default() };
        }
        // A rewound log moves forward. Shuffled records do not.
        if position.is_below(&self.last) {
            self.evidence /= 2;
        }
        self.evidence = self.evidence.saturating_add(sign);
        (self.last, self.highest_address) = (*position, self.highest_address.max(position.address));
        self.evidence >= ENOUGH
    }
}

/// Returns how strongly an unknown change that has passed for `reason` speaks for a rewind, if at all.
pub fn sign(
    change: &Change,
    reason: Reason,
    mark: &Mark,
    mark_time_ms: Option<i64>,
    mixes_partitions: bool,
) -> Option<u32> {
    // Another key's log may lag as far as it likes.
    if !change.has_one_order {
        return None;
    }
    let is_from_the_past = change.time_ms.is_some() && change.time_ms < mark_time_ms;
    Some(match change.position.commit {
        _ if is_from_the_past && mixes_partitions => return None,
        0 if !mark.is_above(&change.position) => return None,
        1.. if !mark.is_past_commit_of(&change.position) => return None,
        // More likely a replay that reaches back further than the filter remembers.
        _ if is_from_the_past => WEAK,
        // More likely a long transaction that committed late.
        0 if reason == Reason::New => WEAK,
        _ => STRONG,
    })
}

impl Case<'_> {
    /// Weighs an unknown change that has just passed for `reason`.
    pub(super) fn watch_for_rewind(&mut self, source: usize, change: &Change, reason: Reason) {
        // The reader has gone back, and not the log.
        if self.footing == Footing::Behind {
            return;
        }
        let mixes_partitions = self.partition().number.is_none();
        let passed_at = self.memory.window.clock() - 1;
        let log = self.source(source);
        let Some(sign) = sign(change, reason, &log.mark, log.mark_time_ms, mixes_partitions) else { return };
        if log.run.extend(&change.position, sign, passed_at) {
            self.start_new_mark(source, change);
        }
    }

    /// Says whether `ordered` drops a change. It remembers none, so only the source's clock can show it a rewind.
    #[inline]
    pub(super) fn is_below_mark(&mut self, source: usize, change: &Change) -> bool {
        let now = self.memory.window.clock();
        let log = self.source(source);
        if !log.mark.is_above(&change.position) {
            return false;
        }
        if change.time_ms <= log.mark_time_ms {
            self.note_replay(source);
            return true;
        }
        let sign = if log.mark.is_past_commit_of(&change.position) { STRONG } else { WEAK };
        let has_rewound = log.run.extend(&change.position, sign, now);
        if has_rewound {
            self.start_new_mark(source, change);
        }
        !has_rewound
    }

    #[cold]
    fn start_new_mark(&mut self, source: usize, change: &Change) {
        let now = self.memory.window.clock();
        let log = self.source(source);
        let run = std::mem::take(&mut log.run);
        let old_mark = log.rewind.map_or(log.mark, |earlier| earlier.old_mark.merged(log.mark));
        log.rewind = Some(Rewind { began: run.began, noticed: now, old_mark });
        log.mark = Mark::default();
        log.mark.raise(&change.position);
        (log.mark_since, log.mark_time_ms) = (now, change.time_ms);
        (log.first, log.forgotten) = (Some(change.position), Some(run.highest_address));

        let source = log.label.clone();
        let partition = &mut self.memory.partitions.all[self.partition];
        partition.standing.stirred = now;
        partition.standing.counters.rewinds += 1;
        self.notices.push(Notice::Rewind { source, topic: partition.topic.to_string(), partition: partition.number });
    }
}
