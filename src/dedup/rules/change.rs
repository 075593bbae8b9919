//! The verdict on a change to a row: it is dropped only if this very occurrence has passed, and no doubt has come since.

use super::doubt::{Arrival, RowHistory};
use super::{Case, Footing, Ruling};
use crate::change::{Change, Fingerprint, Operation, RowId};
use crate::dedup::Reason;
use crate::dedup::memory::{Entry, Flags, Occurrence, OpenDelete};

impl Case<'_> {
    #[inline(always)]
    pub(super) fn judge_change(&mut self, row: Option<RowId>, change: &Change, may_have_tombstone: bool) -> Ruling {
        let change = if change.server == 0 { change } else { &self.under_stored_source(change) };
        let Some(source) = self.memory.partitions.source(self.partition, change.source, self.source_label) else {
            return self.pass_unnamed(row, Reason::OverLimit);
        };
        let (now, weight_before) = (self.memory.window.clock(), self.source(source).visit.weight());
        self.source(source).has_one_order = change.has_one_order;
        self.source(source).move_to(&change.position, change.time_ms, now);
        if self.begins_whole_visit(source, change) {
            self.source(source).begin_whole_visit(change.time_ms, now);
        }

        let has_gtids = change.gtid.is_some() || self.source(source).transactions.is_some();
        let claimed = if has_gtids { self.claim(source, row, change) } else { None };
        let (verdict, name) = if self.treatment.drops_below_mark && self.is_below_mark(source, change) {
            (Reason::BelowMark.into(), change.fingerprint)
        } else if change.operation == Operation::Truncate {
            (self.judge_truncate(source, change)?, change.fingerprint)
        } else {
            let is_unique = row.is_some() && !self.settings.keys_not_unique && !change.can_follow_itself;
            let limit = self.settings.window as usize;
            let occurrence = self.source(source).visit.count(change.fingerprint, row, is_unique, limit);
            let name = match occurrence {
                Occurrence::Next(n) | Occurrence::Again(n) => change.fingerprint.occurrence(n),
                Occurrence::Uncounted => change.fingerprint,
            };
            match claimed {
                Some(earlier) => (self.judge_claimed(source, row, &earlier, change)?, earlier.fingerprint),
                None => (self.judge_occurrence(source, row, change, name, occurrence)?, name),
            }
        };
        if has_gtids {
            self.follow_transactions(source, change.gtid, verdict, claimed);
        }

        if change.operation == Operation::Delete && may_have_tombstone {
            let was_new = verdict.reason == Reason::New && self.standing().stirred < now;
            self.standing().open_delete(OpenDelete {
                row,
                fingerprint: name,
                source,
                address: change.position.address,
                was_new,
                was_below_mark: verdict.reason == Reason::BelowMark,
                was_unprovable: matches!(verdict.reason, Reason::NoKey | Reason::VisitTooLong),
            });
        }
        let weight = self.source(source).visit.weight();
        if weight != weight_before {
            self.memory.reweigh_visits(weight_before, weight, self.settings);
        }
        Ok(verdict)
    }

    /// A source that was stored without a server goes on as that of the first server to come, whose label it takes.
    #[inline(never)]
    fn under_stored_source(&mut self, change: &Change) -> Change {
        let (unnamed, label) = (change.without_server(), self.source_label);
        let sources = &mut self.standing().sources;
        if sources.iter().any(|source| source.id == change.source) {
            return *change;
        }
        match sources.iter_mut().find(|source| source.id == unnamed.source) {
            Some(source) if source.label == label => unnamed,
            Some(source) if !source.label.contains('@') => {
                source.label = label.into();
                unnamed
            }
            _ => *change,
        }
    }

    #[inline(always)]
    fn judge_occurrence(
        &mut self,
        source: usize,
        row: Option<RowId>,
        change: &Change,
        name: Fingerprint,
        occurrence: Occurrence,
    ) -> Ruling {
        let log = self.source(source);
        let (is_fresh, is_suspect) = (log.visit.is_fresh, log.is_at_first() || log.visit.has_mixed_times);
        let mut arrival = Arrival { address: change.position.address, occurrence, is_suspect, may_be_missed: false };
        // Most records lie above everything seen, and need no look-up.
        if is_fresh && !matches!(occurrence, Occurrence::Again(_)) {
            return Ok(self.pass_unknown(source, row, name, &arrival, None).into());
        }
        if occurrence != Occurrence::Uncounted
            && let Some(earlier) = self.recall(source, name, arrival.address)?
        {
            self.note_replay(source);
            return self.judge_known(source, row, &earlier, arrival.address);
        }
        let may_be_missed = self.source(source).may_have_missed(&change.position);
        // Without commits, a transaction that began early lies below the first one seen. It would be known had it come.
        let has_commits = change.position.commit > 0 && self.source(source).first.is_some_and(|first| first.commit > 0);
        let is_late_commit =
            !has_commits && self.ledger().is_from_start && self.source(source).forgotten < Some(arrival.address);
        arrival.may_be_missed = may_be_missed && !is_late_commit;
        let mut history = self.row_history(source, row, arrival.address)?;
        // Newer than the mark and yet below it, the change may be another log's, at an address that its row has had.
        let log = self.source(source);
        if let Some(history) = history.as_mut().filter(|history| history.highest == Some(arrival.address)) {
            history.is_out_of_place |= log.mark.is_above(&change.position) && change.time_ms > log.mark_time_ms;
        }
        let reason = self.pass_unknown(source, row, name, &arrival, history);
        self.watch_for_rewind(source, change, if may_be_missed { Reason::BeforeWindow } else { reason });
        Ok(reason.into())
    }

    #[inline(always)]
    pub(super) fn pass_unknown(
        &mut self,
        source: usize,
        row: Option<RowId>,
        name: Fingerprint,
        arrival: &Arrival,
        history: Option<RowHistory>,
    ) -> Reason {
        let (reason, flags, highest) = arrival.assess(history);
        // Rows without a key have no order to keep, except against a truncate that they may have come before.
        let matters = row.is_some() || arrival.may_be_missed && !self.topic_has_several_partitions();
        self.remember(source, name, row, highest, if matters { flags } else { Flags::default() });
        reason
    }

    /// Judges a record whose change has passed before.
    pub(super) fn judge_known(&mut self, source: usize, row: Option<RowId>, earlier: &Entry, address: u64) -> Ruling {
        if row.is_none() {
            return Ok(self.judge_known_without_key(source, earlier, address));
        }
        let was_doubtful = earlier.flags().has(Flags::DOUBTFUL);
        let may_have_moved = self.memory.partitions.siblings(self.partition) > 1;
        let is_premature = self.lies_before(earlier);
        if earlier.clock() >= self.standing().stirred && !was_doubtful && !may_have_moved && !is_premature {
            return Ok(self.repeat_of(earlier));
        }
        let history = self.row_history(source, row, address)?;
        let rewound_at = self.source(source).rewind.map(|rewind| rewind.began);
        // A copy that first went to another partition looks new too. Only a whole visit shows the true order.
        let may_be_overtaken = was_doubtful || may_have_moved && self.source(source).visit.is_from_below;
        let is_in_doubt = is_premature
            || earlier.clock() < self.standing().keyed_doubt_before
            || history.is_some_and(|history| history.casts_doubt_on(earlier.clock(), rewound_at))
            || may_be_overtaken && history.is_some_and(|history| history.comes_before(earlier.fingerprint));
        if !is_in_doubt {
            return Ok(self.repeat_of(earlier));
        }
        // Moving up through the old log says nothing of what the row has done in the new one.
        let is_from_old_log = rewound_at.is_some_and(|rewind| earlier.clock() < rewind);
        let history = history.map(|it| RowHistory { is_out_of_place: it.is_out_of_place || is_from_old_log, ..it });
        let (flags, highest) = RowHistory::after_passing_again(history, address);
        self.remember(source, earlier.fingerprint, row, highest, flags);
        Ok(Reason::InDoubt.into())
    }

    fn judge_known_without_key(&mut self, source: usize, earlier: &Entry, address: u64) -> crate::dedup::Verdict {
        // A replay deals such records out to the partitions afresh, so only a whole visit's count proves anything.
        if !self.source(source).visit.is_from_below && self.topic_may_have_several_partitions() {
            // If the partition is the only one after all, a truncate that removed this row must pass again.
            if self.source(source).forgotten >= Some(address) && !self.topic_has_several_partitions() {
                self.standing().stirred = self.memory.window.clock();
            }
            Reason::NoKey.into()
        } else if earlier.clock() < self.standing().keyless_doubt_before || self.lies_before(earlier) {
            self.remember(source, earlier.fingerprint, None, address, Flags::DOUBTFUL);
            Reason::InDoubt.into()
        } else {
            self.repeat_of(earlier)
        }
    }

    /// A record is no copy of one that lies after it in the partition.
    fn lies_before(&self, earlier: &Entry) -> bool {
        let has_offset = self.offset >= Some(0) && self.partition().number.is_some();
        self.footing != Footing::Onward && has_offset && self.offset < earlier.offset()
    }

    pub(super) fn note_replay(&mut self, source: usize) {
        self.source(source).run = Default::default();
        if !std::mem::replace(&mut self.source(source).is_replaying, true) {
            self.standing().counters.replays += 1;
        }
    }
}
