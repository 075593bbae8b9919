//! Remembering and forgetting: the window first, and behind it the archive.

use std::sync::Arc;

use super::backing::{Archived, Backing};
use super::entry::Entry;
use super::ledger::Pages;
use super::partitions::Partitions;
use super::window::Window;
use crate::change::{Fingerprint, Reading};
use crate::dedup::Settings;
use crate::store::StateError;

/// All that a filter remembers.
#[derive(Debug)]
pub struct Memory {
    pub window: Window,
    pub partitions: Partitions,
    pub pages: Pages,
    /// What leaves the window goes to the archive.
    archives: bool,
    /// Some partition has archived an entry.
    has_archive: bool,
    /// The tallies of all long visits together, which the window's size bounds.
    visit_weight: usize,
}

impl Memory {
    pub fn new(window: Window, partitions: Partitions, settings: &Settings) -> Self {
        let sources = || partitions.all.iter().flat_map(|partition| &partition.state.sources);
        let has_archive = sources().any(|source| source.archived.is_some());
        let visit_weight = sources().map(|source| source.visit.tallies.weight()).sum();
        let archives = settings.strategy.archives() && !settings.storeless;
        Self { window, partitions, pages: Pages::default(), archives, has_archive, visit_weight }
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
        let source = &own.state.sources[source];
        match self.window.find(name).filter(|entry| !entry.is_transient() || entry.clock() >= source.mark_since) {
            None if source.archived >= Some(address) => {
                Ok(self.newest_committed(partition, backing.archived_change(own, name)?))
            }
            found => Ok(found),
        }
    }

    /// Returns the last record that passed for a row, in any partition, unless that is known to lie below `address`.
    pub fn latest(
        &mut self,
        backing: &mut dyn Backing,
        partition: usize,
        reading: &Reading,
        address: u64,
    ) -> Result<Option<Entry>, StateError> {
        let Some(row) = reading.row else { return Ok(None) };
        let found = self.window.latest(row).or_else(|| self.window.latest(reading.former_row?));
        let own = &self.partitions.all[partition];
        let is_above_archive = || address > 0 && own.state.sources.iter().all(|it| it.archived < Some(address));
        if found.is_some() || !self.has_archive || is_above_archive() {
            return Ok(found);
        }
        let rows = Vec::from_iter([Some(row), reading.former_row].into_iter().flatten());
        Ok(self.newest_committed(partition, backing.archived_rows(own, &self.partitions.all, &rows)?))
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

    #[inline(always)]
    pub fn remember(&mut self, backing: &mut dyn Backing, entry: Entry) {
        self.partitions.all[entry.partition()].state.remembered += 1;
        if let Some(oldest) = self.window.push(entry) {
            self.retire(backing, oldest);
        }
    }

    /// Forgets or archives an entry that has left the window.
    pub fn retire(&mut self, backing: &mut dyn Backing, entry: Entry) {
        let partition = self.partitions.touch(entry.partition());
        partition.state.kept_from = partition.state.kept_from.max(entry.clock() + 1);
        partition.state.remembered -= 1;
        let source = &mut partition.state.sources[entry.source()];
        let is_kept = self.archives && !entry.is_transient();
        if !is_kept {
            source.forgotten = source.forgotten.max(source.highest_of(&entry));
        }
        // Doubt must outlast the archived changes that it bears on, even if the doubtful record itself is not kept.
        if is_kept || source.archived.is_some() && source.doubt_of(&entry).exists() {
            source.archived = source.archived.max(Some(entry.highest));
            self.has_archive = true;
            backing.archive(partition, entry);
        } else if source.archived.is_none() && source.rewind.is_some_and(|rewind| entry.clock() >= rewind.noticed) {
            source.rewind = None;
        }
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
