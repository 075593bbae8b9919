//! Remembers the rules' decision on one record.

use super::cursor::{ByPartition, NO_SOURCE};
use super::entry::{Entry, Tag};
use super::failovers::Transactions;
use super::offsets::Placing;
use super::partition::OpenDelete;
use crate::change::Change;
use crate::dedup::rules::{Clock, Decision, Doubt, Fate, Reach, Subject, rewinds};
use crate::dedup::{Notice, Reason};

impl ByPartition<'_, '_> {
    #[inline(always)]
    pub(super) fn record_decision(&mut self, subject: &Subject<'_>, decision: &Decision) {
        let Some(source) = self.found.source else { return self.record_unnamed(decision.doubt) };
        let (now, reason) = (self.at.memory.window.clock(), decision.verdict.reason);
        if decision.doubt.exists() || decision.reach != Reach::OwnRow {
            self.own_mut().state.doubt(decision.reach, now);
        }
        match *subject {
            Subject::Change { change, awaits_tombstone } => {
                return self.record_change(source, change, awaits_tombstone, decision);
            }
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
        let is_truncate = change.is_truncate();
        if self.found.is_known || reason == Reason::BelowMark && change.time_ms <= self.source().mark_time_ms {
            self.own_mut().state.note_replay(source);
        }
        // A reader that has gone back is no sign that the log has.
        let is_sign = !(self.found.is_fresh || self.found.is_known || is_truncate || self.placing == Placing::Behind);
        let sign = if is_sign && reason.passes() { self.sign_of_rewind(change, reason) } else { None };
        if is_truncate && reason.passes() {
            // Its lock orders it after every lower address, even where records do not give their commits.
            let source = self.source_mut();
            source.forgotten = source.forgotten.max(change.position.address.checked_sub(1));
        }
        self.remember(source, decision, !is_truncate);
        if let Some(sign) = sign {
            self.weigh_rewind(change, sign, now);
        }
        if change.gtid.is_some() || self.source().transactions.is_some() {
            self.follow_transactions(change, reason);
        }
        if awaits_tombstone {
            let fate = match reason {
                Reason::New if self.own().state.last_doubt_at < now => Fate::New,
                Reason::BelowMark => Fate::BelowMark,
                Reason::NoKey | Reason::VisitTooLong => Fate::Uncounted,
                _ => Fate::Other,
            };
            let (row, name, address) = (self.at.reading.row, self.found.name, self.found.address);
            self.own_mut().state.open_delete(OpenDelete { row, name, source, address, fate });
        }
        let weight = self.source().visit.tallies.weight();
        if weight != self.found.visit_weight {
            self.at.memory.reweigh_visits(self.found.visit_weight, weight, self.at.settings.window as usize);
        }
    }

    /// An entry is needed only where the record can overtake another: a named one, or one at a later offset.
    fn record_unnamed(&mut self, doubt: Doubt) {
        let (now, partition, latest) = (self.at.memory.window.clock(), self.at.partition, self.found.latest);
        self.own_mut().state.doubt(Reach::OwnRow, now);
        let can_overtake = self.placing == Placing::Behind || latest.is_some_and(|latest| latest.name().is_some());
        if self.at.reading.row.is_none() || !can_overtake {
            return;
        }
        let latest = latest.filter(|latest| latest.partition() == partition);
        let partitions = &mut self.at.memory.partitions;
        if let Some(source) = latest.map(|it| it.source()).or_else(|| partitions.source(partition, NO_SOURCE, "")) {
            self.push_entry(source, doubt, true);
        }
    }

    /// A row that passes for want of a key has its entry already.
    #[inline(always)]
    fn remember(&mut self, source: usize, decision: &Decision, has_row: bool) {
        if decision.verdict.passes() && decision.verdict.reason != Reason::NoKey {
            self.push_entry(source, decision.doubt, has_row);
        }
    }

    #[inline(always)]
    fn push_entry(&mut self, source: usize, doubt: Doubt, has_row: bool) {
        if doubt == Doubt::UntilMovedUp {
            self.own_mut().state.sources[source].visit.holds_doubt = true;
        }
        let entry = Entry {
            fingerprint: self.found.name,
            row: self.at.reading.row.filter(|_| has_row),
            // After a torn write, the archive can know a change that is higher than its row's history.
            highest: self.found.highest.unwrap_or(0).max(self.found.address),
            offset: self.at.record.offset.unwrap_or(Entry::NO_OFFSET),
            clock: self.at.memory.window.clock(),
            tag: Tag::new(self.at.partition, source, self.context.is_transient, doubt),
        };
        self.at.memory.remember(self.at.backing, entry);
    }

    fn sign_of_rewind(&self, change: &Change, reason: Reason) -> Option<u32> {
        let source = self.source();
        let reason = if source.may_have_missed(&change.position) { Reason::BeforeWindow } else { reason };
        rewinds::sign(change, reason, source.against_mark(change), self.own().number.is_none())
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
