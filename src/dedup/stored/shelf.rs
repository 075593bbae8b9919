//! The parts of a memory that lie in the store alone: the history's chunks, the archive, and the ledger's pages.

use super::frozen::Frozen;
use super::journal::{Journal, UnsavedChunk};
use super::{keys, v1, v2, v3};
use crate::change::{Fingerprint, RowId};
use crate::dedup::Settings;
use crate::dedup::history::by_partition::{Archived, Backing, Entry, Page, Partition, Summary};
use crate::dedup::rules::Clock;
use crate::store::{self, Key, Space, StateError, Store, Write, value};

/// A host that never commits must not run out of memory. This holds three million changes.
const MAX_UNSAVED_CHUNK_BYTES: usize = 64 << 20;

/// The store, with what waits for the next commit in front of it.
pub struct Shelf<'a> {
    pub store: &'a mut dyn Store,
    pub settings: &'a Settings,
    pub journal: &'a mut Journal,
}

impl Backing for Shelf<'_> {
    fn keep_chunk(&mut self, partition: &Partition, summary: &Summary, entries: &[Entry]) -> bool {
        if self.journal.unsaved_chunk_bytes >= MAX_UNSAVED_CHUNK_BYTES {
            return false;
        }
        let listed_at = keys::of_summary(&self.settings.stream, partition, summary.sealed.first);
        let (key, stored) = value::put(keys::of_chunk_listed_at(&listed_at), &v3::freeze_chunk(entries));
        let spans = summary.spans.iter().map(|(source, span)| (*source, Frozen::freeze(span))).collect();
        let summary: v3::Summary = (Frozen::freeze(&summary.sealed), spans);
        let chunk = UnsavedChunk { summary: value::put(listed_at, &summary), stored: stored.unwrap_or_default() };
        self.journal.unsaved_chunk_bytes += chunk.stored.len();
        self.journal.unsaved_chunks.insert(key, chunk);
        true
    }

    fn forget_chunk(&mut self, partition: &Partition, first: Clock) {
        let listed_at = keys::of_summary(&self.settings.stream, partition, first);
        let key = keys::of_chunk_listed_at(&listed_at);
        match self.journal.unsaved_chunks.remove(&key) {
            Some(chunk) => self.journal.unsaved_chunk_bytes -= chunk.stored.len(),
            None => self.journal.forgotten.extend([key, listed_at]),
        }
    }

    fn chunk(&mut self, partition: &Partition, first: Clock) -> Result<Vec<Entry>, StateError> {
        let key = keys::of_chunk_listed_at(&keys::of_summary(&self.settings.stream, partition, first));
        let stored = match self.journal.unsaved_chunks.get(&key) {
            Some(chunk) => Some(chunk.stored.clone()),
            None => get(self.store, &key)?,
        };
        let damaged = |cause| StateError::damaged(&key, format_args!("this chunk of the history {cause}"));
        let entries = match value::decode(&key, &stored.ok_or_else(|| damaged("is missing"))?) {
            Err(StateError::Damaged { cause, .. }) => return Err(damaged(&format!("cannot be read: {cause}"))),
            chunk => v3::thaw_chunk(chunk?),
        };
        let is_own = |entry: &Entry| entry.source() < partition.state.sources.len();
        if entries.first().is_some_and(|entry| entry.clock() == first) && entries.iter().all(is_own) {
            Ok(entries)
        } else {
            Err(damaged("is not the one that its partition lists"))
        }
    }

    fn archive(&mut self, partition: &Partition, entry: Entry) {
        let key = keys::of_change(self.archive_of(partition), entry.fingerprint);
        self.journal.unsaved_archive.insert(key, (v1::freeze_entry(&entry), None));
    }

    fn archived_change(&mut self, partition: &Partition, name: Fingerprint) -> Result<Vec<Archived>, StateError> {
        self.archived(vec![keys::of_change(self.archive_of(partition), name)])
    }

    fn archived_rows(
        &mut self,
        own: &Partition,
        all: &[Partition],
        rows: &[RowId],
    ) -> Result<Vec<Archived>, StateError> {
        let mut prefixes = vec![self.archive_of(own), keys::of_topic(Space::Archive, &self.settings.stream, own)];
        if self.settings.truncates_by_partition {
            let siblings = all.iter().filter(|it| it.topic == own.topic && it.number != own.number);
            prefixes.extend(siblings.map(|sibling| self.archive_of(sibling)));
        }
        self.archived(
            rows.iter().flat_map(|&row| prefixes.iter().map(move |it| keys::of_row(it.clone(), row))).collect(),
        )
    }

    fn ledger_page(&mut self, partition: &Partition, number: i64) -> Result<Page, StateError> {
        let key = keys::of_ledger_page(&self.settings.stream, partition, number);
        let page = get(self.store, &key)?.map(|stored| value::decode::<v2::Page>(&key, &stored)).transpose()?;
        Ok(page.unwrap_or_default().thaw())
    }
}

impl Shelf<'_> {
    /// Returns the steps that store what has left the window. They count for nothing until a head lists them.
    pub(super) fn take_retired(&mut self) -> Vec<Write> {
        // A leftover can have the key of a new chunk.
        let mut writes = Vec::from_iter(self.journal.leftovers.drain(..).map(|key| (key, None)));
        writes.extend(
            std::mem::take(&mut self.journal.unsaved_archive).into_iter().map(|(key, it)| value::put(key, &it)),
        );
        for (key, chunk) in std::mem::take(&mut self.journal.unsaved_chunks) {
            writes.extend([chunk.summary, (key, Some(chunk.stored))]);
        }
        self.journal.unsaved_chunk_bytes = 0;
        writes
    }

    fn archive_of(&self, partition: &Partition) -> Key {
        keys::of_partition(Space::Archive, &self.settings.stream, partition)
    }

    fn archived(&mut self, mut keys: Vec<Vec<u8>>) -> Result<Vec<Archived>, StateError> {
        let mut found = Vec::new();
        keys.retain(|key| self.journal.unsaved_archive.get(key).map(|archived| found.push(*archived)).is_none());
        let values = store::get_all(self.store, &keys)?;
        for (key, stored) in keys.iter().zip(values).filter_map(|(key, stored)| Some((key, stored?))) {
            found.push(v2::decode_archived(key, &stored)?);
        }
        Ok(found.iter().map(|(entry, number)| (v1::thaw_entry(entry, 0), *number)).collect())
    }
}

pub(super) fn get(store: &mut dyn Store, key: &[u8]) -> Result<Option<Vec<u8>>, StateError> {
    Ok(store::get_all(store, &[key.to_vec()])?.pop().flatten())
}
