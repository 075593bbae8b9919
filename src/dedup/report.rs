//! A filter's figures.

use super::{Reason, Strategy};

/// How many records have been judged, and what was noticed among them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counters {
    pub(super) by_reason: [u64; Reason::ALL.len()],
    /// Runs of repeats. One restart of a connector counts once in each partition that it touches.
    pub replays: u64,
    /// Rewind alarms, counted in the same way.
    pub rewinds: u64,
}

impl Counters {
    /// Counts one record.
    pub fn count(&mut self, reason: Reason) {
        self.by_reason[reason as usize] += 1;
    }

    /// Counts several records.
    pub fn count_many(&mut self, reason: Reason, count: u64) {
        self.by_reason[reason as usize] += count;
    }

    /// Returns each reason that has been given, and how often.
    pub fn by_reason(&self) -> impl Iterator<Item = (Reason, u64)> + '_ {
        Reason::ALL.iter().copied().zip(self.by_reason).filter(|&(_, count)| count > 0)
    }

    /// Returns the number of records whose reason is `wanted`.
    pub fn records(&self, wanted: impl Fn(Reason) -> bool) -> u64 {
        self.by_reason().filter(|&(reason, _)| wanted(reason)).map(|(_, count)| count).sum()
    }

    /// No stream is long enough to give larger counts.
    pub(super) fn are_possible(&self) -> bool {
        self.by_reason.iter().chain([&self.replays, &self.rewinds]).all(|&count| count < 1 << 56)
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.by_reason.iter_mut().zip(other.by_reason).for_each(|(sum, count)| *sum += count);
        self.replays += other.replays;
        self.rewinds += other.rewinds;
    }
}

/// An open filter's figures, with what it has not yet committed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stats {
    /// Since the state began.
    pub counters: Counters,
    /// The number of changes in the window.
    pub remembered: u32,
    /// The most that it holds.
    pub window: u32,
}

/// Where one partition stood at the last commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionStatus {
    /// Empty if the records named none.
    pub topic: String,
    /// None if the records gave none.
    pub partition: Option<u32>,
    /// The offset of the last record judged. A host resumes after it.
    pub last_offset: Option<i64>,
    /// The strategy that wrote it.
    pub strategy: Strategy,
    /// The size of the whole window then.
    pub window: u32,
    /// The logs that its changes came from.
    pub sources: Vec<String>,
    /// Its share of the window.
    pub remembered: u32,
    /// Since its state began.
    pub counters: Counters,
}

/// How far back one partition's proof reached at the last commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reach {
    /// Empty if the records named none.
    pub topic: String,
    /// None if the records gave none.
    pub partition: Option<u32>,
    /// Its changes in the window and in the history.
    pub changes: u64,
    /// A source time from which on every change is among those, if the changes have times.
    pub since_ms: Option<i64>,
    /// Under `full`, further changes are kept by name, and are not counted.
    pub has_archive: bool,
}
