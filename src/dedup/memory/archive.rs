//! Where the `full` strategies keep the entries that have left the window: in the store, by change and by row.

use std::collections::BTreeMap;

use super::entry::Entry;
use crate::change::{Fingerprint, RowId};
use crate::store::{Key, StateError, Store, Write, value};

/// The entries that have left the window since the last commit, in front of those in the store.
#[derive(Debug, Default)]
pub struct Archive {
    uncommitted: BTreeMap<Vec<u8>, Entry>,
}

impl Archive {
    pub fn change_key(prefix: &Key, name: Fingerprint) -> Vec<u8> {
        prefix.clone().bytes([name.family, name.member].map(u64::to_be_bytes).as_flattened()).into_vec()
    }

    pub fn row_key(prefix: &Key, row: RowId) -> Vec<u8> {
        prefix.clone().bytes(&row.get().to_be_bytes()).into_vec()
    }

    pub fn insert(&mut self, prefix: &Key, entry: Entry) {
        let keys =
            [entry.name().map(|name| Self::change_key(prefix, name)), entry.row.map(|row| Self::row_key(prefix, row))];
        self.uncommitted.extend(keys.into_iter().flatten().map(|key| (key, entry)));
    }

    pub fn get(&self, store: &mut dyn Store, key: Vec<u8>, partition: usize) -> Result<Option<Entry>, StateError> {
        if let Some(entry) = self.uncommitted.get(&key) {
            return Ok(Some(*entry));
        }
        let Some(stored) = store.get(std::slice::from_ref(&key))?.pop().flatten() else { return Ok(None) };
        let words: [[u8; 8]; 6] = value::decode(&key, &stored)?;
        Ok(words.as_flattened().first_chunk().map(|bytes| Entry::from_stored(bytes, partition)))
    }

    pub fn take_writes(&mut self) -> impl Iterator<Item = Write> {
        std::mem::take(&mut self.uncommitted).into_iter().map(|(key, entry)| value::put(key, &entry.to_stored()))
    }
}
