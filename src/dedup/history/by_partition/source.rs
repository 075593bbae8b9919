//! Where one source's log stands, as one partition has seen it.

use std::ops::Range;

use super::entry::Entry;
use super::failovers::Transactions;
use super::runs::Runs;
use super::visit::Visit;
use crate::change::{Change, Fingerprint, Identified, Position};
use crate::dedup::rules::marks::Mark;
use crate::dedup::rules::rewinds::Evidence;
use crate::dedup::rules::snapshots::FirstSnapshot;
use crate::dedup::rules::{AgainstMark, Clock, Doubt};

/// Stands in for the source of records that name none, such as transaction markers.
pub const NO_SOURCE: u64 = 0;

const MAX_CUT_VISITS: usize = 16;

#[derive(Debug, Default)]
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
    /// The highest address that has left the window, or that lies below a truncate.
    pub forgotten: Option<u64>,
    /// The highest address that has moved to the archive.
    pub archived: Option<u64>,
    /// The doubtful visits that ended without moving up, and so may not have been played to their end.
    pub cut_visits: Vec<Range<Clock>>,
    /// The bare deletes and the reads without a position from here on are in doubt, unless the next change is new
    /// or of another run.
    pub unsettled_from: Option<Clock>,
    /// A change up to this source time may be one that the filter missed, and that a bare delete has followed. Without
    /// commits, no address shows that.
    pub unseen_until_ms: Option<i64>,
    pub first_snapshot: FirstSnapshot,
    pub is_replaying: bool,
    pub rewind_evidence: Evidence,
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
#[derive(Debug, Clone, Copy)]
pub struct Rewind {
    /// When the first change of the new log passed.
    pub began: Clock,
    /// When the new mark started. Earlier entries' addresses do not compare with later ones.
    pub noticed: Clock,
    /// The top of the old log, whose changes may still be remembered.
    pub old_mark: Mark,
}

/// How far a source's events have come.
#[derive(Debug, Clone, Copy)]
pub struct Frontier {
    /// The run that sent the last event.
    pub run: Option<u64>,
    /// The last event that passed.
    pub newest: Fingerprint,
    /// That run has yet to send the newest event.
    pub is_ahead_of_run: bool,
}

impl Source {
    /// Starts a new visit, unless the partition is at the change's position already.
    #[inline(always)]
    pub fn move_to(&mut self, Change { position, time_ms, has_one_order, .. }: &Change, now: Clock) {
        let has_visit = self.visit.serial > 0;
        self.has_one_order = *has_one_order;
        self.first.get_or_insert(*position);
        if has_visit && self.visit.position.is_same(position) {
            self.visit.has_mixed_times |= *time_ms != self.visit.time_ms;
            return;
        }
        let is_from_below = has_visit && self.visit.position.is_below(position);
        if self.visit.holds_doubt && !self.visit.position.is_left_upwards_by(position) {
            self.note_cut_visit(self.visit.since..now);
        }
        let is_new_mark = !has_visit || self.mark.is_exceeded_by(position);
        if is_new_mark {
            (self.mark_since, self.mark_time_ms) = (now, self.mark_time_ms.max(*time_ms));
            self.rewind_evidence = Evidence::default();
        }
        // Where commits are not known, a step down may be only an interleaved transaction.
        self.is_replaying &= !is_new_mark && (is_from_below || position.commit == 0);
        self.mark.raise(position);
        self.visit.restart(*position, *time_ms, now);
        self.visit.is_whole = is_from_below;
        self.visit.is_fresh = is_new_mark
            && self.rewind.is_none_or(|it| it.old_mark.is_exceeded_by(position))
            && !self.may_be_unseen(*time_ms);
    }

    /// Takes the present record for the first at its position, whether or not the partition was there before.
    #[cold]
    pub fn begin_whole_visit(&mut self, time_ms: Option<i64>, now: Clock) {
        // What has passed in doubt would only have to pass again.
        if !self.visit.holds_doubt {
            self.visit.is_fresh &= self.visit.since == now;
            self.visit.is_whole = true;
            self.visit.restart(self.visit.position, time_ms, now);
        }
    }

    /// Takes the evidence of a rewind for proof, and `change` for the top of the new log.
    #[cold]
    pub fn start_new_mark(&mut self, change: &Change, now: Clock) {
        let evidence = std::mem::take(&mut self.rewind_evidence);
        let old_mark = self.rewind.map_or(self.mark, |earlier| earlier.old_mark.merged(self.mark));
        self.rewind = Some(Rewind { began: evidence.began, noticed: now, old_mark });
        self.mark = Mark::default();
        self.mark.raise(&change.position);
        (self.mark_since, self.mark_time_ms) = (now, change.time_ms);
        (self.first, self.forgotten) = (Some(change.position), Some(evidence.highest_address));
    }

    pub fn against_mark(&self, change: &Change) -> AgainstMark {
        self.mark.compare(change, self.mark_time_ms)
    }

    /// Returns what is left of the doubt with which a record of this source passed, at `clock`.
    #[inline(always)]
    pub fn doubt_of(&self, doubt: Doubt, clock: Clock) -> Doubt {
        let has_moved_up = || {
            let was_cut = self.cut_visits.iter().any(|visit| visit.contains(&clock));
            let is_settled = self.unsettled_from.is_none_or(|from| clock < from);
            self.has_one_order && clock < self.visit.since && !was_cut && is_settled
        };
        if doubt == Doubt::UntilMovedUp && has_moved_up() { Doubt::None } else { doubt }
    }

    /// Takes note of the change that follows some records without a position. Unless it is new, they may have been copies.
    #[inline(always)]
    pub fn settle(&mut self, is_new: bool, now: Clock) {
        if let Some(from) = self.unsettled_from.take().filter(|_| !is_new) {
            self.note_cut_visit(from..now);
        }
    }

    /// Takes note that nothing up to `clock` is remembered any more, unless it is in the archive.
    pub fn forget_through(&mut self, clock: Clock) {
        self.rewind.take_if(|rewind| self.archived.is_none() && clock >= rewind.noticed);
    }

    /// Returns the highest address of an entry's row, unless that was in a log that has since rewound.
    pub fn highest_of(&self, entry: &Entry) -> Option<u64> {
        self.rewind.is_none_or(|rewind| entry.clock() >= rewind.noticed).then_some(entry.highest)
    }

    /// Says whether a change at `position` may have passed without being remembered.
    pub fn may_have_missed(&self, position: &Position) -> bool {
        let is_below_first = self.first.is_some_and(|first| position.is_below(&first) && !position.is_same(&first));
        is_below_first || self.forgotten >= Some(position.address)
    }

    #[inline(always)]
    pub fn may_be_unseen(&self, time_ms: Option<i64>) -> bool {
        self.unseen_until_ms.is_some() && time_ms <= self.unseen_until_ms
    }

    /// Says whether only a lack of commits puts `position` below the first one seen, as for a transaction that began early.
    pub fn may_be_late_commit(&self, position: &Position) -> bool {
        let has_commits = position.commit > 0 && self.first.is_some_and(|first| first.commit > 0);
        !has_commits && self.forgotten < Some(position.address)
    }

    /// Says whether a copy can look new in this visit: it is at the first position seen, or has mixed times.
    pub fn has_suspect_visit(&self) -> bool {
        self.visit.has_mixed_times || self.first.is_some_and(|first| first.is_same(&self.visit.position))
    }

    /// Says whether `run` has yet to send the newest event that has passed.
    pub fn is_ahead_of(&self, run: Option<u64>) -> bool {
        self.frontier.is_some_and(|frontier| frontier.is_ahead_of_run || frontier.run != run)
    }

    pub fn follow_event(&mut self, event: &Identified, has_passed: bool) {
        let newest = self.frontier.filter(|_| !has_passed).map_or(event.name, |frontier| frontier.newest);
        let is_ahead_of_run = self.is_ahead_of(event.run) && newest != event.name;
        self.frontier = Some(Frontier { run: event.run, newest, is_ahead_of_run });
    }

    #[cold]
    fn note_cut_visit(&mut self, visit: Range<Clock>) {
        if self.cut_visits.len() == MAX_CUT_VISITS {
            // Joining the oldest two can only keep more in doubt.
            let oldest = self.cut_visits.remove(0);
            self.cut_visits[0].start = self.cut_visits[0].start.min(oldest.start);
        }
        self.cut_visits.push(visit);
    }
}
