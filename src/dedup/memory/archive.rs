//! Where the `full` strategies keep the entries that have left the window: in the store, by change and by row.

use std::collections::BTreeMap;

use super::entry::Entry;
use crate::change::{Fingerprint, RowId};
use crate::store::{Key, StateError, Store, Write, value};

/// An entry, and its partition's number in its topic where the key does not give that.
pub type Archived = (Entry, Option<u32>);

/// The entries that have left the window since the last commit, in front of those in the store.
#[derive(Debug, Default)]
pub struct Archive {
    uncommitted: BTreeMap<Vec<u8>, Archived>,
    /// Some partition has archived an entry.
    pub is_used: bool,
}

impl Archive {
    pub fn change_key(prefix: &Key, name: Fingerprint) -> Vec<u8> {
        prefix.clone().bytes([name.family, name.member].map(u64::to_be_bytes).as_flattened()).into_vec()
    }

    pub fn row_key(prefix: &Key, row: RowId) -> Vec<u8> {
        prefix.clone().bytes(&row.get().to_be_bytes()).into_vec()
    }

    pub fn insert(&mut self, key: Vec<u8>, archived: Archived) {
        self.is_used = true;
        self.uncommitted.insert(key, archived);
    }

    /// Returns what is under any of `keys`. The entries' own `partition` means nothing.
    pub fn get(&self, store: &mut dyn Store, mut keys: Vec<Vec<u8>>) -> Result<Vec<Archived>, StateError> {
        let mut found = Vec::new();
        keys.retain(|key| self.uncommitted.get(key).map(|archived| found.push(*archived)).is_none());
        let values = if keys.is_empty() { Vec::new() } else { store.get(&keys)? };
        for (key, stored) in keys.iter().zip(values).filter_map(|(key, stored)| Some((key, stored?))) {
            let (words, partition): ([[u8; 8]; 6], _) = match value::version(&stored) {
                Some(1) => (value::decode(key, &stored)?, None),
                _ => value::decode(key, &stored)?,
            };
            found.extend(words.as_flattened().first_chunk().map(|bytes| (Entry::from_stored(bytes, 0), partition)));
        }
        Ok(found)
    }

    pub fn uncommitted_keys(&self) -> usize {
        self.uncommitted.len()
    }

    pub fn take_writes(&mut self) -> impl Iterator<Item = Write> {
        let write = |(key, (entry, partition)): (_, Archived)| value::put(key, &(entry.to_stored(), partition));
        std::mem::take(&mut self.uncommitted).into_iter().map(write)
    }
}
