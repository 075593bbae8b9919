//! Where each source's log stands, over all partitions together. Only alarms and `ordered` go by it.

use super::Offset;
use crate::change::Change;
use crate::dedup::memory::Mark;
use crate::dedup::rules::rewind::{self, Run};
use crate::dedup::{Notice, Reason};

/// Any further source is filtered like the rest, but not watched.
const WATCHED_SOURCES: usize = 32;
const MAX_NOTICES: usize = 16;

#[derive(Debug, Default)]
pub struct Sources {
    logs: Vec<Log>,
    unknown_connectors: Vec<String>,
    pub notices: Vec<Notice>,
}

#[derive(Debug, Default)]
pub struct Log {
    source: u64,
    pub mark: Mark,
    /// The source's time at the mark.
    pub mark_time_ms: Option<i64>,
    /// The offset of the record that last raised the mark.
    pub mark_offset: Offset,
    run: Run,
}

impl Sources {
    pub fn get(&self, source: u64) -> Option<&Log> {
        self.logs.iter().find(|log| log.source == source)
    }

    /// Takes note of a change that has been judged, and returns whether it completes the evidence of a rewind.
    #[inline]
    pub fn follow(&mut self, change: &Change, reason: Reason, offset: Offset, label: &str) -> bool {
        if self.get(change.source).is_none() && self.logs.len() < WATCHED_SOURCES {
            self.logs.push(Log { source: change.source, ..Log::default() });
        }
        let Some(log) = self.logs.iter_mut().find(|log| log.source == change.source) else { return false };
        if log.mark.is_exceeded_by(&change.position) {
            log.raise(change, offset);
            return false;
        }
        // A partition that merely lags is below the mark too, but never later than it.
        let is_suspect = reason.passes() && reason != Reason::InDoubt && change.time_ms > log.mark_time_ms;
        let sign = rewind::sign(change, reason, &log.mark, log.mark_time_ms, true).filter(|_| is_suspect);
        let has_rewound = sign.is_some_and(|sign| log.run.extend(&change.position, sign, 0));
        if has_rewound {
            log.mark = Mark::default();
            log.raise(change, offset);
            self.notify(Notice::Rewind { source: label.into(), topic: String::new(), partition: None });
        }
        has_rewound
    }

    #[cold]
    pub fn warn_of_connector(&mut self, name: &str) {
        if self.unknown_connectors.len() < MAX_NOTICES && !self.unknown_connectors.iter().any(|known| known == name) {
            self.unknown_connectors.push(name.into());
            self.notify(Notice::UnknownConnector(name.into()));
        }
    }

    fn notify(&mut self, notice: Notice) {
        if self.notices.len() < MAX_NOTICES {
            self.notices.push(notice);
        }
    }
}

impl Log {
    #[inline]
    fn raise(&mut self, change: &Change, offset: Offset) {
        self.mark.raise(&change.position);
        (self.mark_time_ms, self.mark_offset) = (self.mark_time_ms.max(change.time_ms), offset);
        self.run = Run::default();
    }
}
