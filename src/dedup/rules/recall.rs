//! Remembering and forgetting: the window first, and behind it the archive.

use super::{Case, Memory};
use crate::change::{Fingerprint, RowId};
use crate::dedup::Settings;
use crate::dedup::memory::{Archive, Entry, Flags};
use crate::dedup::stored::keys;
use crate::store::{Key, Space, StateError};

impl Case<'_> {
    /// Returns the last time that the change at `address` passed.
    #[inline]
    pub(super) fn recall(
        &mut self,
        source: usize,
        name: Fingerprint,
        address: u64,
    ) -> Result<Option<Entry>, StateError> {
        let mark_since = self.source(source).mark_since;
        let counts = |entry: &Entry| !entry.flags().has(Flags::TRANSIENT) || entry.clock() >= mark_since;
        match self.memory.window.find(name).filter(counts) {
            None if self.source(source).archived >= Some(address) => {
                self.archived(|key| Archive::change_key(key, name))
            }
            found => Ok(found),
        }
    }

    /// Returns the last record that passed for a row, unless that is known to lie below `address`.
    #[inline]
    pub(super) fn latest(&mut self, row: Option<RowId>, address: u64) -> Result<Option<Entry>, StateError> {
        let Some(row) = row else { return Ok(None) };
        match self.memory.window.latest(row) {
            None if self.standing().sources.iter().any(|source| source.archived >= Some(address)) => {
                self.archived(|prefix| Archive::row_key(prefix, row))
            }
            found => Ok(found),
        }
    }

    #[cold]
    fn archived(&mut self, key: impl Fn(&Key) -> Vec<u8>) -> Result<Option<Entry>, StateError> {
        let partition = &self.memory.partitions.all[self.partition];
        let key = key(&keys::of_partition(Space::Archive, &self.settings.stream, partition));
        // After a write that stopped half way, the archive can be ahead of the partition.
        let is_committed = |entry: &Entry| {
            entry.clock() < partition.standing.kept_from && entry.source() < partition.standing.sources.len()
        };
        Ok(self.memory.archive.get(self.store, key, self.partition)?.filter(is_committed))
    }
}

impl Memory {
    /// Forgets or archives an entry that has left the window.
    #[inline]
    pub fn retire(&mut self, entry: Entry, settings: &Settings) {
        let partition = self.partitions.touch(entry.partition as usize);
        partition.standing.kept_from = partition.standing.kept_from.max(entry.clock() + 1);
        partition.standing.remembered -= 1;
        let source = &mut partition.standing.sources[entry.source()];
        let is_kept = settings.strategy.archives() && !settings.storeless && !entry.flags().has(Flags::TRANSIENT);
        if !is_kept {
            source.forgotten = source.forgotten.max(source.highest_of(&entry));
        }
        // Doubt must outlast the archived changes that it bears on, even if the doubtful record itself is not kept.
        if is_kept || source.archived.is_some() && source.doubts(&entry) {
            source.archived = source.archived.max(Some(entry.highest));
            self.archive.insert(&keys::of_partition(Space::Archive, &settings.stream, partition), entry);
        } else if source.archived.is_none() && source.rewind.is_some_and(|rewind| entry.clock() >= rewind.noticed) {
            source.rewind = None;
        }
    }

    /// Keeps the tallies of all visits within the window's size, by giving up the longest visit.
    #[cold]
    pub fn reweigh_visits(&mut self, old_weight: usize, new_weight: usize, settings: &Settings) {
        self.visit_weight = self.visit_weight + new_weight - old_weight;
        if self.visit_weight <= settings.window as usize {
            return;
        }
        let visits = self.partitions.all.iter().enumerate().flat_map(|(number, partition)| {
            partition.standing.sources.iter().enumerate().map(move |(source, it)| (it.visit.weight(), number, source))
        });
        if let Some((weight, partition, source)) = visits.max() {
            self.partitions.touch(partition).standing.sources[source].visit.give_up();
            self.visit_weight -= weight;
        }
    }
}
