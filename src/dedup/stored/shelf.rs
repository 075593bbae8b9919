//! The parts of a memory that lie in the store alone: the archive, by change and by row, and the ledger's pages.

use super::frozen::Frozen;
use super::journal::Journal;
use super::{keys, v1, v2};
use crate::change::{Fingerprint, RowId};
use crate::dedup::Settings;
use crate::dedup::history::by_partition::{Archived, Backing, Entry, Page, Partition};
use crate::store::{self, Key, Space, StateError, Store, Write, value};

/// The store, with what waits for the next commit in front of it.
pub struct Shelf<'a> {
    pub store: &'a mut dyn Store,
    pub settings: &'a Settings,
    pub journal: &'a mut Journal,
}

impl Backing for Shelf<'_> {
    fn archive(&mut self, partition: &Partition, entry: Entry) {
        let (own, frozen) = (self.archive_of(partition), v1::freeze_entry(&entry));
        if let Some(name) = entry.name() {
            self.journal.unsaved_archive.insert(keys::of_change(own.clone(), name), (frozen, None));
        }
        if let Some(row) = entry.row {
            // A key can move, so its last entry is filed under the topic, unless partitions are stored apart.
            let is_shared = partition.number.is_some() && !self.settings.truncates_by_partition;
            let prefix = if is_shared { keys::of_topic(Space::Archive, &self.settings.stream, partition) } else { own };
            self.journal.unsaved_archive.insert(keys::of_row(prefix, row), (frozen, partition.number));
        }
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
    pub(super) fn take_archive_writes(&mut self) -> impl Iterator<Item = Write> {
        std::mem::take(&mut self.journal.unsaved_archive).into_iter().map(|(key, entry)| value::put(key, &entry))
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
