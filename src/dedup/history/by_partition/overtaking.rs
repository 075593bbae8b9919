//! Remembers the records that have no position of their own, or are not worth a place in the window, but that can
//! overtake their key's changes.

use super::cursor::ByPartition;
use super::entry::Entry;
use super::offsets::Placing;
use super::partition::LastChange;
use super::source::NO_SOURCE;
use crate::dedup::Reason;
use crate::dedup::rules::{Decision, Doubt, Reach};

impl ByPartition<'_, '_> {
    #[inline(never)]
    pub(super) fn record_bare_delete(&mut self, source: usize, decision: &Decision) {
        let (now, is_new) = (self.at.memory.window.clock(), decision.verdict.reason == Reason::New);
        if is_new {
            let until_ms = self.source().mark_time_ms.filter(|_| self.may_have_missed_unordered(self.source()));
            let source = self.source_mut();
            source.unsettled_from.get_or_insert(now);
            source.unseen_until_ms = source.unseen_until_ms.or(until_ms);
        }
        if decision.verdict.passes() {
            // It has no address, but follows all its row's changes, so none of those may count as the newest.
            let highest = self.found.highest.or(self.source().forgotten).unwrap_or(0).saturating_add(1);
            self.push_entry(source, decision.doubt, true, highest);
        }
        self.note_last_change(source, is_new);
    }

    #[inline(always)]
    pub(super) fn note_last_change(&mut self, source: usize, was_new: bool) {
        let (name, offset) = (self.found.name, self.at.record.offset.filter(|&offset| offset >= 0));
        // A record without a key is dealt afresh, and a dump without partitions mixes them.
        let offset = offset.filter(|_| self.at.reading.row.is_some() && self.own().number.is_some());
        self.own_mut().state.last_change = offset.map(|offset| LastChange { name, source, offset, was_new });
    }

    #[inline(never)]
    pub(super) fn record_unnamed(&mut self, decision: &Decision) {
        let now = self.at.memory.window.clock();
        self.own_mut().state.doubt(Reach::OwnRow, now);
        self.note_overtaking(decision.doubt);
        // A snapshot's read changes nothing.
        let Some(row) = self.at.reading.row.filter(|_| decision.verdict.reason != Reason::Snapshot) else { return };
        for source in 0..self.own().state.sources.len() {
            let tallies = &mut self.own_mut().state.sources[source].visit.tallies;
            let before = tallies.weight();
            tallies.interrupt(row);
            let after = tallies.weight();
            self.at.memory.reweigh_visits(before, after, self.at.settings.window as usize);
        }
    }

    /// A record without a name needs an entry only where it can overtake another: a named one, or one at a later offset.
    #[inline(never)]
    pub(super) fn note_overtaking(&mut self, doubt: Doubt) {
        let (partition, latest) = (self.at.partition, self.found.latest);
        let keeps_doubt = |latest: Entry| latest.name().is_none() && latest.doubt() != Doubt::UntilMovedUp;
        let can_overtake = latest.map_or(self.at.memory.knows_more_than_window(), |latest| !keeps_doubt(latest));
        if self.at.reading.row.is_none() || !(can_overtake || self.placing == Placing::Behind) {
            return;
        }
        // Only a source with positions has a next change that can end a doubt.
        let mut sources = self.own().state.sources.iter();
        let settling = sources.position(|it| it.visit.serial > 0).filter(|_| doubt == Doubt::UntilMovedUp);
        let source = latest.filter(|latest| latest.partition() == partition).map(|it| it.source()).or(settling);
        let Some(number) = source.or_else(|| self.at.memory.partitions.source(partition, NO_SOURCE, "")) else {
            return;
        };
        let (now, highest) = (self.at.memory.window.clock(), self.found.highest);
        let source = &mut self.own_mut().state.sources[number];
        if doubt == Doubt::UntilMovedUp {
            source.unsettled_from.get_or_insert(now);
        }
        let highest = highest.or(source.forgotten).unwrap_or(0);
        self.push_entry(number, doubt, true, highest);
    }
}
