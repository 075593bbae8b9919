//! A line for the log now and then. A module has no clock but its records' timestamps.

use std::fmt::Write;

use super::Outcome;
use floodmark::dedup::{Counters, Reason};

const INTERVAL_MS: i64 = 60_000;
/// A backlog goes through many minutes in a second, so time alone would bound nothing.
const FEWEST_RECORDS: u64 = 10_000;
/// For records whose timestamps stand still.
const MOST_RECORDS: u64 = 1_000_000;

/// Counts a module's outcomes since it started.
#[derive(Debug, Default)]
pub struct Summary {
    dry_run: bool,
    judged: Counters,
    recomputed: u64,
    suppressed: u64,
    records: u64,
    records_at_last_line: u64,
    due_ms: Option<i64>,
}

impl Summary {
    /// In a dry run, the log's lines say what would have been dropped.
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }

    /// Counts one record, and returns a line if one is due.
    #[inline]
    pub fn count(&mut self, outcome: Outcome, timestamp_ms: Option<i64>) -> Option<String> {
        match outcome {
            Outcome::Judged(reason) => self.judged.count(reason),
            Outcome::Recompute => self.recomputed += 1,
            Outcome::Suppressed => self.suppressed += 1,
        }
        self.records += 1;
        let next_due_ms = timestamp_ms.map(|now_ms| now_ms.saturating_add(INTERVAL_MS));
        self.due_ms = self.due_ms.or(next_due_ms);
        let records = self.records - self.records_at_last_line;
        // The first lines come sooner, each time that the count doubles, so that a quiet topic has some too.
        let is_due = timestamp_ms.is_some()
            && timestamp_ms >= self.due_ms
            && records >= FEWEST_RECORDS.min(self.records_at_last_line);
        (is_due || records >= MOST_RECORDS).then(|| {
            (self.records_at_last_line, self.due_ms) = (self.records, next_due_ms);
            self.line()
        })
    }

    #[cold]
    fn line(&self) -> String {
        let dropped = self.suppressed + self.judged.records(|reason| !reason.passes());
        let verb = if self.dry_run { "would be dropped" } else { "dropped" };
        let mut line = format!("{} records since the start, {dropped} {verb}:", self.records);
        let judged = self.judged.by_reason().map(|(reason, count)| (Outcome::Judged(reason), count));
        let counts = judged.chain([(Outcome::Recompute, self.recomputed), (Outcome::Suppressed, self.suppressed)]);
        for (outcome, count) in counts.filter(|&(_, count)| count > 0) {
            _ = write!(line, " {}={count}", outcome.name());
        }
        if self.judged.records(|reason| reason == Reason::InDoubt) > 0 {
            line += "; if the sink only counts or notifies, setting sink to append drops those in doubt";
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(records: i64, timestamp_ms: impl Fn(i64) -> Option<i64>) -> Vec<String> {
        let mut summary = Summary::new(false);
        let outcome = |n| Outcome::Judged(if n % 2 == 0 { Reason::New } else { Reason::Repeat });
        (0..records).filter_map(|n| summary.count(outcome(n), timestamp_ms(n))).collect()
    }

    #[test]
    fn a_busy_topic_gets_a_line_a_minute() {
        let lines = lines(180_001, Some);
        assert_eq!(lines.len(), 3);
        assert_eq!(lines[0], "60001 records since the start, 30000 dropped: new=30001 repeat=30000");
    }

    #[test]
    fn a_backlog_of_months_does_not_flood_the_log() {
        assert_eq!(lines(100_000, |n| Some(n * INTERVAL_MS)).len(), 22);
    }

    #[test]
    fn records_without_time_get_a_line_a_million() {
        assert_eq!(lines(2_000_000, |_| None).len(), 2);
    }
}
