//! Remembering and forgetting: the window first, and behind it the archive.

use std::sync::Arc;

use super::{Case, Memory};
use crate::change::{Fingerprint, RowId};
use crate::dedup::Settings;
use crate::dedup::memory::{Archive, Entry, Flags};
use crate::dedup::stored::keys;
use crate::store::{Space, StateError};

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
                let prefix = keys::of_partition(Space::Archive, &self.settings.stream, self.partition());
                self.archived(vec![Archive::change_key(&prefix, name)])
            }
            found => Ok(found),
        }
    }

    /// Returns the last record that passed for a row, in any partition, unless that is known to lie below `address`.
    #[inline]
    pub(super) fn latest(&mut self, row: Option<RowId>, address: u64) -> Result<Option<Entry>, StateError> {
        let Some(row) = row else { return Ok(None) };
        let found = self.memory.window.latest(row).or_else(|| self.memory.window.latest(self.former_row?));
        if found.is_some() || !self.memory.archive.is_used {
            return Ok(found);
        }
        if address > 0 && self.standing().sources.iter().all(|source| source.archived < Some(address)) {
            return Ok(None);
        }
        let (stream, own) = (&self.settings.stream, self.partition());
        let mut prefixes = Vec::from([keys::of_partition, keys::of_topic].map(|of| of(Space::Archive, stream, own)));
        if self.settings.truncates_by_partition {
            let siblings =
                self.memory.partitions.all.iter().filter(|it| it.topic == own.topic && it.number != own.number);
            prefixes.extend(siblings.map(|sibling| keys::of_partition(Space::Archive, stream, sibling)));
        }
        let rows = [Some(row), self.former_row].into_iter().flatten();
        self.archived(rows.flat_map(|row| prefixes.iter().map(move |prefix| Archive::row_key(prefix, row))).collect())
    }

    /// Returns the newest entry under any of `keys`.
    #[cold]
    fn archived(&mut self, keys: Vec<Vec<u8>>) -> Result<Option<Entry>, StateError> {
        let found = self.memory.archive.get(self.store, keys)?;
        let partitions = &self.memory.partitions;
        let committed = found.into_iter().filter_map(|(mut entry, number)| {
            let partition =
                number.map_or(Some(self.partition), |_| partitions.find(&self.partition().topic, number))?;
            entry.partition = partition as u32;
            // After a write that stopped half way, the archive can be ahead of the partition.
            let standing = &partitions.all[partition].standing;
            (entry.clock() < standing.kept_from && entry.source() < standing.sources.len()).then_some(entry)
        });
        Ok(committed.max_by_key(Entry::clock))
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
            let own = keys::of_partition(Space::Archive, &settings.stream, partition);
            if let Some(name) = entry.name() {
                self.archive.insert(Archive::change_key(&own, name), (entry, None));
            }
            if let Some(row) = entry.row {
                // A key can move, so its last entry is filed under the topic, unless partitions are stored apart.
                let is_shared = partition.number.is_some() && !settings.truncates_by_partition;
                let prefix = if is_shared { keys::of_topic(Space::Archive, &settings.stream, partition) } else { own };
                self.archive.insert(Archive::row_key(&prefix, row), (entry, partition.number));
            }
        } else if source.archived.is_none() && source.rewind.is_some_and(|rewind| entry.clock() >= rewind.noticed) {
            source.rewind = None;
        }
    }

    /// Keeps the tallies of all visits within the window's size, by giving up the visits that began longest ago.
    ///
    /// A quiet table stays in its last visit for good, and must not keep a busy one from counting.
    #[cold]
    pub fn reweigh_visits(&mut self, old_weight: usize, new_weight: usize, settings: &Settings) {
        self.visit_weight = self.visit_weight + new_weight - old_weight;
        let window = settings.window as usize;
        if self.visit_weight <= window {
            return;
        }
        let mut visits = Vec::new();
        for (number, partition) in self.partitions.all.iter().enumerate() {
            let long = partition.standing.sources.iter().enumerate().filter(|(_, it)| it.visit.weight() > 0);
            // The names break ties, since the numbers differ after a restart.
            let name = (Arc::clone(&partition.topic), partition.number);
            visits.extend(long.map(|(source, it)| (it.visit.since, name.clone(), source, number)));
        }
        visits.sort_unstable();
        let last = visits.len().saturating_sub(1);
        for (rank, (_, _, source, partition)) in visits.into_iter().enumerate() {
            // Freeing an eighth more spares the next records this search, but is no reason to give up the newest.
            if self.visit_weight <= if rank == last { window } else { window - window / 8 } {
                return;
            }
            let visit = &mut self.partitions.touch(partition).standing.sources[source].visit;
            self.visit_weight -= visit.weight();
            visit.give_up();
        }
    }
}
