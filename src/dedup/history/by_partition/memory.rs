//! Remembering and forgetting: the window first, and behind it the history and the archive.

use std::sync::Arc;

use super::backing::{Archived, Backing};
use super::entry::Entry;
use super::ledger::Pages;
use super::partitions::Partitions;
use super::past::Past;
use super::source::NO_SOURCE;
use super::window::Window;
use crate::change::{Fingerprint, Reading};
use crate::dedup::rules::{Doubt, RowHistory};
use crate::dedup::{Delivery, Settings};
use crate::store::StateError;

/// All that a filter remembers.
#[derive(Debug)]
pub struct Memory {
    pub window: Window,
    pub partitions: Partitions,
    pub past: Past,
    pub pages: Pages,
    /// What leaves the window without an address goes to the archive.
    archives: bool,
    /// Some partition has archived an entry.
    has_archive: bool,
    /// The tallies of all long visits together, which the window's size bounds.
    visit_weight: usize,
}

impl Memory {
    pub fn new(window: Window, partitions: Partitions, past: Past, settings: &Settings) -> Self {
        let sources = || partitions.all.iter().flat_map(|partition| &partition.state.sources);
        let has_archive = sources().any(|source| source.archived.is_some());
        let visit_weight = sources().map(|source| source.visit.tallies.weight()).sum();
        // A torn commit can leave entries in the archive, which is safe only if their records have been written.
        let archives = settings.strategy.archives() && settings.delivery == Delivery::Committed;
        Self { window, partitions, past, pages: Pages::default(), archives, has_archive, visit_weight }
    }

    /// Returns the last time that the change at `address` passed.
    pub fn recall(
        &mut self,
        backing: &mut dyn Backing,
        (partition, source): (usize, usize),
        name: Fingerprint,
        address: u64,
    ) -> Result<Option<Entry>, StateError> {
        let own = &self.partitions.all[partition];
        let (mark_since, archived) = (own.state.sources[source].mark_since, own.state.sources[source].archived);
        let mut found = self.window.find(name).filter(|entry| !entry.is_transient() || entry.clock() >= mark_since);
        if found.is_none() && address > 0 {
            found = self.past.find(backing, &self.partitions, (partition, source), name, address)?;
        }
        if found.is_none() && archived >= Some(address) {
            found = self.newest_committed(partition, backing.archived_change(own, name)?);
        }
        Ok(found)
    }

    /// Returns the last record in the window that passed for a row, in any partition.
    pub fn latest(&mut self, reading: &Reading) -> Option<Entry> {
        self.window.latest(reading.row?).or_else(|| self.window.latest(reading.former_row?))
    }

    /// Says whether a key that the window lacks may still have a change that is known.
    pub fn knows_more_than_window(&self) -> bool {
        self.has_archive || self.past.has_kept_any()
    }

    /// Returns what is known of a row that the window lacks, unless all that is kept lies below `address`.
    pub fn row_behind_window(
        &mut self,
        backing: &mut dyn Backing,
        partition: usize,
        reading: &Reading,
        address: u64,
    ) -> Result<Option<RowHistory>, StateError> {
        let (own, share) = (&self.partitions.all[partition], self.past.share(partition));
        let archived = own.state.sources.iter().filter_map(|source| source.archived).max();
        if reading.row.is_none() || share.highest.max(archived) < Some(address) {
            return Ok(None);
        }
        let rows = [reading.row, reading.former_row].into_iter().flatten();
        let sources = &own.state.sources;
        let noted = rows.clone().filter_map(|row| share.doubts.by_row.get(&row));
        let mut doubted_at =
            noted.filter(|it| sources[it.source].doubt_of(it.doubt, it.clock).exists()).map(|it| it.clock).max();
        if doubted_at.is_none() && archived.is_some() {
            let last = self
                .newest_committed(partition, backing.archived_rows(own, &self.partitions.all, &Vec::from_iter(rows))?);
            let is_doubtful = |it: &Entry| {
                it.partition() != partition
                    || sources[it.source()].id == NO_SOURCE
                    || sources[it.source()].doubt_of(it.doubt(), it.clock()).exists()
            };
            doubted_at = last.filter(is_doubtful).map(|entry| entry.clock());
        }
        Ok(Some(match doubted_at {
            Some(clock) => RowHistory::vague(clock, Doubt::OutOfPlace),
            None => RowHistory::vague(own.state.kept_from.saturating_sub(1), Doubt::None),
        }))
    }

    #[cold]
    fn newest_committed(&self, own: usize, found: Vec<Archived>) -> Option<Entry> {
        let committed = found.into_iter().filter_map(|(entry, number)| {
            let topic = &self.partitions.all[own].topic;
            let partition = number.map_or(Some(own), |_| self.partitions.find(topic, number))?;
            // After a write that stopped half way, the archive can be ahead of the partition.
            let state = &self.partitions.all[partition].state;
            let is_committed = entry.clock() < state.kept_from && entry.source() < state.sources.len();
            is_committed.then(|| entry.in_partition(partition))
        });
        committed.max_by_key(Entry::clock)
    }

    /// `address` is that of the entry's own change, or zero.
    #[inline(always)]
    pub fn remember(&mut self, backing: &mut dyn Backing, entry: Entry, address: u64) {
        self.partitions.all[entry.partition()].state.remembered += 1;
        if address != { entry.highest } && self.past.is_on() && entry.name().is_some() {
            self.past.share(entry.partition()).addresses.push_back((entry.clock(), address));
        }
        if let Some(oldest) = self.window.push(entry) {
            // A replay from just past the history's end must not push out what it has yet to reach.
            self.retire(backing, oldest, if entry.doubt().exists() { self.window.len() as u64 } else { 0 });
        }
    }

    /// Forgets an entry that has left the window, or keeps it. The history may stay `spare` changes over its bound.
    #[inline(never)]
    pub fn retire(&mut self, backing: &mut dyn Backing, entry: Entry, spare: u64) {
        let number = entry.partition();
        let state = &mut self.partitions.touch(number).state;
        state.kept_from = state.kept_from.max(entry.clock() + 1);
        state.remembered -= 1;
        let (source, kept_from) = (&mut state.sources[entry.source()], state.kept_from);
        source.forgotten = source.forgotten.max(source.highest_of(&entry));
        if !self.past.is_on() {
            return source.forget_through(entry.clock());
        }

        self.past.note_row(&mut self.partitions, &entry);
        match self.past.share(number).address_of(&entry) {
            _ if !entry.can_prove_later() => {}
            0 if self.archives => {
                let partition = &mut self.partitions.all[number];
                partition.state.sources[entry.source()].archived.get_or_insert(0);
                self.has_archive = true;
                backing.archive(partition, entry);
            }
            0 => {}
            address => {
                if self.past.keep(&self.partitions, entry, address) {
                    self.past.seal(backing, &self.partitions, number);
                    self.past.trim(backing, &mut self.partitions, self.window.clock(), spare);
                }
            }
        }
        self.past.share(number).drop_old_addresses(kept_from);
    }

    /// Keeps the tallies of all visits within `limit`, by giving up the visits that began longest ago.
    ///
    /// A quiet table stays in its last visit for good, and must not keep a busy one from counting.
    #[cold]
    pub fn reweigh_visits(&mut self, old_weight: usize, new_weight: usize, limit: usize) {
        self.visit_weight = self.visit_weight + new_weight - old_weight;
        if self.visit_weight <= limit {
            return;
        }
        let mut visits = Vec::new();
        for (number, partition) in self.partitions.all.iter().enumerate() {
            let long = partition.state.sources.iter().enumerate().filter(|(_, it)| it.visit.tallies.weight() > 0);
            // The names break ties, since the numbers differ after a restart.
            let name = (Arc::clone(&partition.topic), partition.number);
            visits.extend(long.map(|(source, it)| (it.visit.since, name.clone(), source, number)));
        }
        visits.sort_unstable();
        let last = visits.len().saturating_sub(1);
        for (rank, (_, _, source, partition)) in visits.into_iter().enumerate() {
            // Freeing an eighth more spares the next records this search, but is no reason to give up the newest.
            if self.visit_weight <= if rank == last { limit } else { limit - limit / 8 } {
                return;
            }
            let visit = &mut self.partitions.touch(partition).state.sources[source].visit;
            self.visit_weight -= visit.tallies.weight();
            visit.give_up();
        }
    }
}
