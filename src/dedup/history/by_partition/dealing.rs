//! Counts a row without a key over its whole topic, since a replay deals such rows to the partitions afresh.
//!
//! A run that has sent a position from its start has sent each row there once. So its n-th record that says one thing
//! is a repeat if n have passed, on whichever partitions. Each such record leaves a *count* in the window: an entry
//! whose row stands for the run and the contents. A count is newer than the pass that it relied on, and so outlasts it.

use super::cursor::{ByPartition, Dealt};
use super::entry::{Entry, Tag};
use super::offsets::Placing;
use super::source::NO_SOURCE;
use crate::change::{Change, Fingerprint, Naming, RowId};
use crate::dedup::Strategy;
use crate::dedup::rules::{Doubt, Earlier, Spread};

impl Dealt {
    /// Names the count that says that this many have passed.
    fn pass(&self) -> Fingerprint {
        self.name.occurrence(self.occurrence)
    }

    /// Names a count that proves no pass. Its `member` still holds the occurrence.
    fn sighting(&self) -> Fingerprint {
        Fingerprint { family: !self.name.family, ..self.pass() }
    }
}

impl ByPartition<'_, '_> {
    /// Returns nothing where the topic cannot be counted: without run ids, or if other filters may serve a part of it.
    #[inline(never)]
    pub(super) fn deal(&mut self, change: &Change) -> Option<Dealt> {
        let settings = self.at.settings;
        let sees_topic = self.own().number.is_some() && !settings.truncates_by_partition && !settings.gaps_hide_records;
        let remembers_all = matches!(settings.strategy, Strategy::Window | Strategy::Full);
        let is_countable = sees_topic && remembers_all && change.has_one_order && self.found.claimed.is_none();
        let stretch = self.source().runs.current.filter(|_| is_countable && self.topic_spread() != Spread::One)?;

        let naming = self.own().naming;
        let name = self.name_under(&naming.for_any_partition(), change)?;
        let counter = counter_of(&naming, name, stretch.run)?;
        let before =
            self.at.memory.window.latest(counter).map(|count| count.fingerprint.twins_before(name.member as u32));
        let has_come_up = self.source().visit.is_whole && !stretch.first.is_same(&change.position);
        let is_whole = has_come_up || self.at.memory.partitions.beginnings.lowest_below(stretch.run, change).is_some();
        Some(Dealt { name, counter, occurrence: before.map_or(Some(1), |before| before.checked_add(2))?, is_whole })
    }

    /// Weighs the topic's count against `own`, which is what the record's own partition knows of it.
    #[inline(never)]
    pub(super) fn earlier_in_topic(&mut self, own: Option<Earlier>) -> Option<Earlier> {
        let Some(dealt) = self.found.dealt else { return own };
        let (partition, address) = (self.at.partition, self.found.address);
        let pass = self.at.memory.window.find(dealt.pass()).filter(|_| dealt.is_whole);
        let own_proves = own.is_some_and(|own| own.is_in_whole_visit);
        let Some(pass) = pass else {
            // Once a pass has stood for a record of another partition, a partition's own count could use it twice.
            let is_in_whole_visit =
                own_proves && dealt.is_whole && !self.at.memory.partitions.has_lent(partition, address);
            return own.map(|own| Earlier { is_in_whole_visit, ..own });
        };
        if !own_proves {
            let borrowed = &mut self.own_mut().state.borrowed;
            *borrowed = Some(
                borrowed.clone().map_or(address..=address, |it| address.min(*it.start())..=address.max(*it.end())),
            );
        }
        let earlier =
            own.unwrap_or_else(|| Earlier { lies_ahead: self.placing != Placing::Onward, ..self.describe(&pass) });
        Some(Earlier { is_in_whole_visit: true, ..earlier })
    }

    /// Says whether the change may have passed on another partition.
    #[inline(never)]
    pub(super) fn may_have_been_dealt_elsewhere(&mut self, change: &Change) -> bool {
        let mut others = self.at.memory.partitions.other_sources(self.at.partition, change.source);
        match self.found.dealt {
            Some(_) => self.found.has_counts || others.any(|it| it.forgotten >= Some(change.position.address)),
            None => others.any(|other| !other.mark.is_exceeded_by(&change.position)),
        }
    }

    /// Leaves the record's count in the window.
    #[inline(never)]
    pub(super) fn record_count(&mut self, has_passed: bool) {
        let Some(dealt) = self.found.dealt else { return };
        let (first, memory) = (Dealt { occurrence: 1, ..dealt }, &mut *self.at.memory);
        self.found.has_counts =
            has_passed && [first.pass(), first.sighting()].iter().any(|&it| memory.window.find(it).is_some());
        // A producer that sends a batch again raises a run's count without any pass, so each pass needs the one before.
        let before = Dealt { occurrence: dealt.occurrence - 1, ..dealt };
        let is_next = has_passed && (before.occurrence == 0 || memory.window.find(before.pass()).is_some());
        let proves_pass = is_next && dealt.is_whole && self.placing == Placing::Onward;
        let Some(source) = memory.partitions.source(self.at.partition, NO_SOURCE, "") else {
            // Uncounted, this record could be followed by a twin that is taken for it.
            let now = memory.window.clock();
            return memory.partitions.lose_track_of_topic(self.at.partition, now);
        };
        let count = Entry {
            fingerprint: if proves_pass { dealt.pass() } else { dealt.sighting() },
            row: Some(dealt.counter),
            highest: 0,
            offset: self.at.record.offset.unwrap_or(Entry::NO_OFFSET),
            clock: memory.window.clock(),
            tag: Tag::new(self.at.partition, source, true, Doubt::None),
        };
        memory.remember(self.at.backing, count, 0);
    }
}

fn counter_of(naming: &Naming, name: Fingerprint, run: u64) -> Option<RowId> {
    RowId::new(naming.key.hasher().word(name.family).word(name.member).word(run).finish().family)
}
