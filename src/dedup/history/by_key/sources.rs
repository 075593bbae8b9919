//! Where each source's log stands, over all partitions together. Only alarms and `ordered` go by it.

use super::entry::Offset;
use crate::change::Change;
use crate::dedup::Reason;
use crate::dedup::rules::AgainstMark;
use crate::dedup::rules::marks::Mark;
use crate::dedup::rules::rewinds::{self, Evidence};
use crate::dedup::rules::snapshots::FirstSnapshot;

/// Any further source is filtered like the rest, but not watched.
const WATCHED_SOURCES: usize = 32;

#[derive(Debug, Default)]
pub struct Sources(Vec<Log>);

#[derive(Debug, Default)]
struct Log {
    source: u64,
    mark: Mark,
    /// The source's time at the mark.
    mark_time_ms: Option<i64>,
    /// The offset of the record that last raised the mark.
    mark_offset: Offset,
    rewind_evidence: Evidence,
    first_snapshot: FirstSnapshot,
}

impl Sources {
    /// Returns nothing for an offset that is not above the mark's, which is the broker's replay.
    pub fn against_mark(&self, change: &Change, offset: Offset) -> Option<AgainstMark> {
        let log = self.0.iter().find(|log| log.source == change.source && log.mark_offset < offset)?;
        Some(log.mark.compare(change, log.mark_time_ms))
    }

    pub fn is_snapshot_again(&mut self, read: &Change) -> bool {
        self.0.iter_mut().find(|log| log.source == read.source).is_some_and(|it| it.first_snapshot.is_followed_by(read))
    }

    /// Takes note of a change that has been judged, and returns whether it completes the evidence of a rewind.
    pub fn follow(&mut self, change: &Change, reason: Reason, offset: Offset) -> bool {
        if self.0.len() < WATCHED_SOURCES && self.0.iter().all(|log| log.source != change.source) {
            self.0.push(Log { source: change.source, ..Log::default() });
        }
        let Some(log) = self.0.iter_mut().find(|log| log.source == change.source) else { return false };
        if log.mark.is_exceeded_by(&change.position) {
            log.raise(change, offset);
            return false;
        }
        let mark = log.mark.compare(change, log.mark_time_ms);
        // A partition that merely lags is below the mark too, but never later than it.
        let is_sign = reason.passes() && reason != Reason::InDoubt && mark.is_newer;
        let sign = rewinds::sign(change, reason, mark, true).filter(|_| is_sign);
        let has_rewound = sign.is_some_and(|sign| log.rewind_evidence.add(&change.position, sign, 0));
        if has_rewound {
            log.mark = Mark::default();
            log.raise(change, offset);
        }
        has_rewound
    }
}

impl Log {
    fn raise(&mut self, change: &Change, offset: Offset) {
        self.mark.raise(&change.position);
        (self.mark_time_ms, self.mark_offset) = (self.mark_time_ms.max(change.time_ms), offset);
        self.rewind_evidence = Evidence::default();
    }
}
