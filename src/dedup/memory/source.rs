//! Where one source's log stands, as one partition has seen it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::entry::{Clock, Entry, Flags};
use super::mark::Mark;
use super::visit::Visit;
use crate::change::Position;
use crate::dedup::rules::failover::Transactions;
use crate::dedup::rules::identified::Frontier;
use crate::dedup::rules::rewind::Run;
use crate::dedup::rules::runs::Runs;

const MAX_CUT_VISITS: usize = 16;

#[derive(Debug, Serialize, Deserialize)]
pub struct Source {
    pub id: u64,
    pub label: String,
    pub visit: Visit,
    pub mark: Mark,
    /// When the mark last rose.
    pub mark_since: Clock,
    /// The source's time at the mark.
    pub mark_time_ms: Option<i64>,
    /// The first position seen. What lies below it is unknown, and it may itself have been joined half way.
    pub first: Option<Position>,
    /// The highest address that has been forgotten, or that lies below a truncate.
    pub forgotten: Option<u64>,
    /// The highest address that has moved to the archive.
    pub archived: Option<u64>,
    /// The doubtful visits that ended without moving up, and so may not have been played to their end.
    cut_visits: Vec<Range<Clock>>,
    pub is_replaying: bool,
    pub run: Run,
    pub rewind: Option<Rewind>,
    /// Without this, moving up says nothing of another key's position, and settles no doubt.
    pub has_one_order: bool,
    /// Present if its events have ids in place of positions.
    pub frontier: Option<Frontier>,
    pub runs: Runs,
    /// Present once it has shown a GTID.
    pub transactions: Option<Transactions>,
}

/// The last time that positions went back for good.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Rewind {
    /// When the first change of the new log passed.
    pub began: Clock,
    /// When the new mark started. Earlier entries' addresses do not compare with later ones.
    pub noticed: Clock,
    /// The top of the old log, whose changes may still be remembered.
    pub old_mark: Mark,
}

impl Source {
    pub fn new(id: u64, label: &str) -> Self {
        Self {
            id,
            label: label.into(),
            visit: Visit::none_yet(),
            mark: Mark::default(),
            mark_since: 0,
            mark_time_ms: None,
            first: None,
            forgotten: None,
            archived: None,
            cut_visits: Vec::new(),
            is_replaying: false,
            run: Run::default(),
            rewind: None,
            has_one_order: true,
            frontier: None,
            runs: Runs::default(),
            transactions: None,
        }
    }

    /// Starts a new visit, unless the partition is at `position` already.
    #[inline(always)]
    pub fn move_to(&mut self, position: &Position, time_ms: Option<i64>, now: Clock) {
        let has_visit = self.visit.serial > 0;
        self.first.get_or_insert(*position);
        if has_visit && self.visit.position.is_same(position) {
            self.visit.has_mixed_times |= time_ms != self.visit.time_ms;
            return;
        }
        let is_from_below = has_visit && self.visit.position.is_below(position);
        if self.visit.holds_doubt && !(is_from_below && self.visit.position.address != position.address) {
            self.note_cut_visit(now);
        }
        let is_new_mark = !has_visit || self.mark.is_exceeded_by(position);
        if is_new_mark {
            (self.mark_since, self.mark_time_ms) = (now, self.mark_time_ms.max(time_ms));
            self.run = Run::default();
        }
        // Where commits are not known, a step down may be only an interleaved transaction.
        self.is_replaying &= !is_new_mark && (is_from_below || position.commit == 0);
        let is_fresh = is_new_mark && self.rewind.is_none_or(|rewind| rewind.old_mark.is_exceeded_by(position));
        self.mark.raise(position);
        self.visit.restart(*position, now, is_fresh, is_from_below);
        (self.visit.time_ms, self.visit.has_mixed_times) = (time_ms, false);
    }

    /// Takes the present record for the first at its position, whether or not the partition was there before.
    #[cold]
    pub fn begin_whole_visit(&mut self, time_ms: Option<i64>, now: Clock) {
        // What has passed in doubt would only have to pass again.
        if self.visit.holds_doubt {
            return;
        }
        let is_fresh = self.visit.is_fresh && self.visit.since == now;
        self.visit.restart(self.visit.position, now, is_fresh, true);
        (self.visit.time_ms, self.visit.has_mixed_times) = (time_ms, false);
    }

    /// Says whether an entry of this source still leaves its row in doubt.
    #[inline]
    pub fn doubts(&self, entry: &Entry) -> bool {
        let is_settled =
            || entry.clock() < self.visit.since && !self.cut_visits.iter().any(|visit| visit.contains(&entry.clock()));
        entry.flags().has(Flags::DOUBTFUL) && !(entry.flags().has(Flags::NEWEST) && self.has_one_order && is_settled())
    }

    /// Returns the highest address of an entry's row, unless that was in a log that has since rewound.
    #[inline]
    pub fn highest_of(&self, entry: &Entry) -> Option<u64> {
        self.rewind.is_none_or(|rewind| entry.clock() >= rewind.noticed).then_some(entry.highest)
    }

    /// Says whether a change at `position` may have passed without being remembered.
    #[inline]
    pub fn may_have_missed(&self, position: &Position) -> bool {
        let is_below_first = self.first.is_some_and(|first| position.is_below(&first) && !position.is_same(&first));
        is_below_first || self.forgotten >= Some(position.address)
    }

    /// Says whether the visit is at the first position seen.
    #[inline]
    pub fn is_at_first(&self) -> bool {
        self.first.is_some_and(|first| first.is_same(&self.visit.position))
    }

    #[cold]
    fn note_cut_visit(&mut self, now: Clock) {
        if self.cut_visits.len() == MAX_CUT_VISITS {
            // Joining the oldest two can only keep more in doubt.
            self.cut_visits[0].start = self.cut_visits.remove(0).start;
        }
        self.cut_visits.push(self.visit.since..now);
    }
}
