//! Remembers the rules' decision on one record.

use super::cursor::ByPartition;
use super::entry::{Entry, Tag};
use super::failovers::Transactions;
use super::offsets::Placing;
use super::partition::OpenDelete;
use crate::change::{Change, Fingerprint};
use crate::dedup::rules::{Clock, Decision, Doubt, Fate, Reach, Subject, outruns, rewinds};
use crate::dedup::{Notice, Reason};

impl ByPartition<'_, '_> {
    #[inline(always)]
    pub(super) fn record_decision(&mut self, subject: &Subject<'_>, decision: &Decision) {
        let Some(source) = self.found.source else { return self.record_unnamed(decision) };
        let (now, reason) = (self.at.memory.window.clock(), decision.verdict.reason);
        if decision.doubt.exists() || decision.reach != Reach::OwnRow {
            self.own_mut().state.doubt(decision.reach, now);
        }
        match *subject {
            Subject::Change { change, awaits_tombstone } => {
                return self.record_change(source, change, awaits_tombstone, decision);
            }
            Subject::BareDelete(_) => return self.record_bare_delete(source, decision),
            Subject::Event(event) => {
                match self.found.is_known {
                    true => self.own_mut().state.note_replay(source),
                    false => self.source_mut().is_replaying = false,
                }
                self.source_mut().follow_event(event, reason.passes());
            }
            _ => {}
        }
        self.remember(source, decision, !matches!(subject, Subject::Marker(_)));
    }

    #[inline(always)]
    fn record_change(&mut self, source: usize, change: &Change, awaits_tombstone: bool, decision: &Decision) {
        let (now, reason) = (self.at.memory.window.clock(), decision.verdict.reason);
        let (is_new, reach) = (reason == Reason::New && !decision.doubt.exists(), self.at.memory.past.reach());
        let state = &mut self.own_mut().state;
        let (is_milestone, log) =
            (reason == Reason::New && state.milestones.is_due(now, reach), &mut state.sources[source]);
        log.settle(is_new, now);
        let (has_run, has_transactions) = (log.runs.current.is_some(), log.transactions.is_some());
        let weight = log.visit.tallies.weight();

        // Most changes lie above everything seen, and need only their entry.
        let is_left_out = if self.found.is_fresh && !self.found.is_known {
            self.remember(source, decision, true);
            false
        } else {
            self.record_unfresh(source, change, *decision)
        };
        if is_milestone {
            self.note_milestone(change, now);
        }
        // A twin's count can be too high, so it would give one delete several names.
        if has_run && self.found.occurrence == 1 && change.has_one_order && !is_left_out {
            self.note_last_change(source, is_new);
        }
        if change.gtid.is_some() || has_transactions {
            self.follow_transactions(change, reason);
        }
        if awaits_tombstone {
            let fate = match reason {
                _ if is_left_out => Fate::Uncounted,
                Reason::New if self.own().state.last_doubt_at < now => Fate::New,
                Reason::BelowMark => Fate::BelowMark,
                Reason::NoKey | Reason::VisitTooLong => Fate::Uncounted,
                _ => Fate::Other,
            };
            let (row, name, address) = (self.at.reading.row, self.found.name, self.found.address);
            self.own_mut().state.open_delete(OpenDelete { row, name, source, address, fate });
        }
        if self.found.dealt.is_some() {
            self.record_count(reason.passes());
        }
        if weight != self.found.visit_weight {
            self.at.memory.reweigh_visits(self.found.visit_weight, weight, self.at.settings.window as usize);
        }
    }

    /// Takes note of a truncate, or of a change that needed a look-up. Says whether it was left out of the window.
    #[inline(never)]
    fn record_unfresh(&mut self, source: usize, change: &Change, decision: Decision) -> bool {
        let (now, reason, is_truncate) = (self.at.memory.window.clock(), decision.verdict.reason, change.is_truncate());
        if self.found.is_known || reason == Reason::BelowMark && change.time_ms <= self.source().mark_time_ms {
            self.own_mut().state.note_replay(source);
        }
        // A reader that has gone back is no sign that the log has.
        let is_sign = reason.passes() && !(self.found.is_known || is_truncate || self.placing == Placing::Behind);
        let is_outrun =
            is_sign && outruns::is_outrun(change, self.source().forgotten, self.source().against_mark(change));
        let sign = if is_sign { self.sign_of_rewind(change, reason, is_outrun) } else { None };
        if is_truncate && reason.passes() {
            // Its lock orders it after every lower address, even where records do not give their commits.
            let source = self.source_mut();
            source.forgotten = source.forgotten.max(change.position.address.checked_sub(1));
        }
        let is_full = self.at.memory.window.len() == self.at.settings.window as usize;
        let is_left_out = is_outrun && is_full && !self.at.memory.past.is_on();
        if is_left_out {
            self.found.name = Fingerprint::default();
            self.note_overtaking(decision.doubt);
        } else {
            self.remember(source, &decision, !is_truncate);
        }
        if let Some(sign) = sign {
            self.weigh_rewind(change, sign, now);
        }
        is_left_out
    }

    #[inline(never)]
    fn note_milestone(&mut self, change: &Change, clock: Clock) {
        let Some(time_ms) = change.time_ms else { return };
        let (kept_from, share) = (self.own().state.kept_from, self.at.memory.past.share(self.at.partition));
        let oldest = share.sealed.front().map_or(share.open_from(kept_from), |chunk| chunk.first);
        self.own_mut().state.milestones.add(clock, time_ms, oldest);
    }

    /// A row that passes for want of a key has its entry already.
    #[inline(always)]
    fn remember(&mut self, source: usize, decision: &Decision, has_row: bool) {
        if decision.verdict.passes() && decision.verdict.reason != Reason::NoKey {
            self.push_entry(source, decision.doubt, has_row, self.found.highest.unwrap_or(0).max(self.found.address));
        }
    }

    #[inline(always)]
    pub(super) fn push_entry(&mut self, source: usize, doubt: Doubt, has_row: bool, highest: u64) {
        // An unsettled doubt goes by the next change, and not by the way in which its visit ends.
        if doubt == Doubt::UntilMovedUp && self.own().state.sources[source].unsettled_from.is_none() {
            self.own_mut().state.sources[source].visit.holds_doubt = true;
        }
        let entry = Entry {
            fingerprint: self.found.name,
            row: self.at.reading.row.filter(|_| has_row),
            highest,
            offset: self.at.record.offset.unwrap_or(Entry::NO_OFFSET),
            clock: self.at.memory.window.clock(),
            tag: Tag::new(self.at.partition, source, self.context.is_transient, doubt),
        };
        self.at.memory.remember(self.at.backing, entry, self.found.address);
    }

    fn sign_of_rewind(&self, change: &Change, reason: Reason, is_outrun: bool) -> Option<u32> {
        let (source, mark) = (self.source(), self.source().against_mark(change));
        let reason = if source.may_have_missed(&change.position) { Reason::BeforeWindow } else { reason };
        let sign = rewinds::sign(change, reason, mark, self.own().number.is_none())?;
        if is_outrun { outruns::sign(change, mark, self.at.settings.window) } else { Some(sign) }
    }

    /// Says whether the sign completes the evidence.
    pub(super) fn weigh_rewind(&mut self, change: &Change, sign: u32, passed_at: Clock) -> bool {
        let has_rewound = self.source_mut().rewind_evidence.add(&change.position, sign, passed_at);
        if has_rewound {
            let now = self.at.memory.window.clock();
            self.source_mut().start_new_mark(change, now);
            self.own_mut().state.doubt(Reach::OwnRow, now);
            self.own_mut().state.counters.rewinds += 1;
            let (source, own) = (self.source().label.clone(), self.own());
            self.context.notices.add(Notice::Rewind { source, topic: own.topic.to_string(), partition: own.number });
        }
        has_rewound
    }

    #[inline(never)]
    fn follow_transactions(&mut self, change: &Change, reason: Reason) {
        let (passed_at, claimed) = (self.at.memory.window.clock().saturating_sub(1), self.found.claimed);
        let first_at = (self.at.record.offset == Some(0)).then_some(passed_at);
        let transactions = &mut self.source_mut().transactions;
        *transactions = transactions.or(change.gtid.map(|gtid| Transactions::new(gtid, first_at)));
        transactions.iter_mut().for_each(|it| it.follow(change.gtid, reason, claimed, passed_at));
    }
}
