//! The verdict on a record of one key: it is dropped only if this very occurrence has come at an earlier offset, and
//! no doubt has come since. What brings doubt and what ends it is in `rules::doubt`.

use super::entry::{Entry, Fact};
use super::{Filter, KEYLESS, Offset};
use crate::change::{Change, Fingerprint, Operation, RowId};
use crate::dedup::Reason;
use crate::dedup::memory::{Flags, Occurrence};
use crate::dedup::rules::doubt::{Arrival, RowHistory};

/// Finding the n-th of several twins walks past the rest, so from this one on they pass uncounted.
const MAX_OCCURRENCE: u16 = 1024;

/// The record in hand.
pub struct Case {
    pub row: Option<RowId>,
    pub offset: Offset,
    pub timestamp_ms: Option<i64>,
    /// Where its key stood before it.
    pub latest: Option<Entry>,
}

impl Filter {
    #[inline]
    pub(super) fn judge_change(&mut self, case: &Case, change: &Change, may_have_tombstone: bool) -> Reason {
        let entered_at = self.move_to(change, case.offset).entered_at;
        let mut latest = case.latest;
        let may_follow_gap = latest.as_mut().filter(|_| entered_at.is_none()).is_some_and(|latest| {
            self.catch_up(latest, change);
            self.may_follow_gap(latest, change)
        });
        let case = &Case { latest, ..*case };
        self.history.runs.follow(change, case.offset);
        let reason = match case.row {
            None => Reason::NoKey,
            Some(row) => {
                let mut entry = self.enter(case, row, change, entered_at, may_follow_gap);
                let reason = self.rule_on(&mut entry, case, change, may_follow_gap);
                entry.note(Fact::Delete, change.operation == Operation::Delete && may_have_tombstone);
                self.conclude(entry, reason)
            }
        };
        if reason.passes() {
            self.revive_truncates(change.position.address, case.offset);
        }
        if self.sources.follow(change, reason, case.offset, self.reader.label()) {
            // Addresses from before a rewind would keep their keys in doubt for good.
            self.history.forget_all();
        }
        reason
    }

    /// Returns the change's entry, in its key's present visit or in a new one.
    #[inline]
    fn enter(
        &mut self,
        case: &Case,
        row: RowId,
        change: &Change,
        entered_at: Option<Offset>,
        may_follow_gap: bool,
    ) -> Entry {
        let mut entry = Entry::after(case.latest.as_ref(), row, case.offset);
        let stays = |latest: Entry| {
            latest.is_at(Entry::place_of(change)) && !latest.is(Fact::Left) && entered_at <= Some(latest.offset)
        };
        if may_follow_gap || !case.latest.is_some_and(stays) {
            let highest = case.latest.map(|latest| latest.highest);
            entry.begin_visit(change);
            entry.note(Fact::FreshVisit, highest < Some(change.position.address) || may_follow_gap);
            entry.note(Fact::FirstVisit, highest.is_none() && entered_at.is_none() || may_follow_gap);
            entry.note(Fact::AtHighest, highest <= Some(change.position.address));
        }
        entry.highest = change.position.address.max(entry.highest);
        entry
    }

    #[inline]
    fn rule_on(&mut self, entry: &mut Entry, case: &Case, change: &Change, may_follow_gap: bool) -> Reason {
        let address = change.position.address;
        let is_in_visit = entry.is(Fact::FreshVisit) && !may_follow_gap;
        let history = case.latest.map(|latest| RowHistory { is_in_visit, ..latest.row_history() });
        if self.strategy.treatment(case.timestamp_ms).drops_below_mark && self.is_below_mark(case, change) {
            return Reason::BelowMark;
        }
        let occurrence = self.count(entry, case, change);
        // Most changes lie above all that their key has reached, and need no look-up.
        let may_be_known = match occurrence {
            Occurrence::Uncounted => false,
            Occurrence::Next(_) => !entry.is(Fact::FreshVisit),
            Occurrence::Again(_) => true,
        };
        if may_be_known && let Some(reason) = self.judge_if_known(entry, history, address) {
            return reason;
        }
        // Where the start of a visit is unknown, a copy can look new. Its first record has nothing to overtake.
        let may_lack_start = entry.is(Fact::FirstVisit) || self.history.evicted >= Some(address);
        let is_suspect = may_lack_start && entry.visit_began() < case.offset || !entry.has_time_of(change);
        let arrival = Arrival { address, occurrence, is_suspect, may_be_missed: false };
        let (reason, doubt, _) = arrival.assess(history.filter(|_| { entry.row } != KEYLESS));
        entry.pass(doubt);
        reason
    }

    /// Names the entry, by how often its change has come in the visit.
    #[inline]
    fn count(&mut self, entry: &mut Entry, case: &Case, change: &Change) -> Occurrence {
        entry.set_name(change.fingerprint, 1);
        let began = entry.visit_began();
        let Some(latest) = case.latest.filter(|latest| latest.offset >= began) else { return Occurrence::Next(1) };
        let last = self.history.last_of_family(entry, |_| true).filter(|last| last.offset >= began);
        let before = last.map_or(0, |last| last.occurrence);
        let is_unique = { entry.row } != KEYLESS && !self.keys_not_unique && !change.can_follow_itself;
        let is_again = before > 0 && is_unique && latest.family == entry.family;
        entry.occurrence = if is_again { before } else { MAX_OCCURRENCE.min(before + 1) };
        match entry.occurrence {
            MAX_OCCURRENCE => Occurrence::Uncounted,
            n if is_again => Occurrence::Again(n.into()),
            n => Occurrence::Next(n.into()),
        }
    }

    /// Judges a record whose change has come before, if it has.
    fn judge_if_known(&mut self, entry: &mut Entry, history: Option<RowHistory>, address: u64) -> Option<Reason> {
        let copy = *entry;
        let earlier = self.history.last_of_family(&copy, |earlier| earlier.is_copy_of(&copy))?;
        // Rows without a key have no order to keep.
        if { entry.row } == KEYLESS || !history.is_some_and(|history| history.casts_doubt_on(earlier.offset, None)) {
            return Some(Reason::Repeat);
        }
        entry.pass(RowHistory::after_passing_again(history, address).0);
        Some(Reason::InDoubt)
    }

    /// Only a topic of one partition has one mark. Elsewhere a change below it may be of a partition that lags.
    fn is_below_mark(&self, case: &Case, change: &Change) -> bool {
        let Some(log) = self.sources.get(change.source).filter(|_| self.has_one_partition) else { return false };
        // An earlier offset is the broker's replay, and a later time may be a rewind.
        log.mark.is_above(&change.position) && log.mark_offset < case.offset && change.time_ms <= log.mark_time_ms
    }

    /// A tombstone is named by the delete before it, and shares that delete's doubt.
    pub(super) fn judge_tombstone(&mut self, case: &Case, delete: &Entry) -> Reason {
        let mut entry = Entry::after(Some(delete), delete.row, case.offset);
        if delete.was_below_mark() {
            return self.conclude(entry, Reason::BelowMark);
        }
        entry.set_name(delete.name().tombstone(), delete.occurrence);
        if !delete.is(Fact::Dropped) {
            entry.pass(delete.doubt);
            return self.conclude(entry, Reason::New);
        }
        let history = Some(delete.row_history());
        let address = if delete.is(Fact::AtHighest) { delete.highest } else { 0 };
        let reason = self.judge_if_known(&mut entry, history, address).unwrap_or_else(|| {
            // A crash fell between the delete and its tombstone.
            entry.pass(RowHistory::after_passing_again(history, address).0);
            if delete.is(Fact::AtHighest) { Reason::New } else { Reason::OutOfOrder }
        });
        self.conclude(entry, reason)
    }

    /// A marker has no twins, and no row whose order matters.
    pub(super) fn judge_marker(&mut self, case: &Case, name: Fingerprint) -> Reason {
        let Some(row) = case.row else { return Reason::NoKey };
        let mut entry = Entry::after(case.latest.as_ref(), row, case.offset);
        entry.set_name(name, 1);
        let earlier = self.history.last_of_family(&entry, |earlier| earlier.is_copy_of(&entry));
        self.conclude(entry, if earlier.is_some() { Reason::Repeat } else { Reason::New })
    }

    /// Passes a record that cannot be named, and so may be a copy of anything.
    pub(super) fn pass_unnamed(&mut self, case: &Case, reason: Reason) -> Reason {
        self.revive_truncates(0, case.offset);
        // An entry is needed only where the key has one that it could overtake.
        let Some(latest) = case.latest else { return reason };
        let mut entry = Entry::after(Some(&latest), latest.row, case.offset);
        entry.pass(latest.doubt.with(Flags::DOUBTFUL, true).with(Flags::NEWEST, false));
        self.conclude(entry, reason)
    }

    #[inline]
    pub(super) fn conclude(&mut self, mut entry: Entry, reason: Reason) -> Reason {
        entry.note(Fact::Dropped, !reason.passes());
        self.remember(entry);
        reason
    }
}
