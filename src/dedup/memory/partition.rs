//! Where one partition stands.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::entry::Clock;
use super::ledger::Ledger;
use super::source::Source;
use crate::change::{Fingerprint, Naming, RowId};
use crate::dedup::Counters;
use crate::dedup::rules::broker_replay::Drops;
use crate::dedup::stored::Saved;

/// A tombstone follows its delete at once. Only where a dump mixes partitions do several deletes wait.
const MAX_OPEN_DELETES: usize = 32;

#[derive(Debug)]
pub struct Partition {
    pub topic: Arc<str>,
    pub number: Option<u32>,
    pub naming: Naming,
    pub standing: Standing,
    pub ledger: Ledger,
    /// Its entries from before this name their rows as format version 1 does.
    pub former_rows_before: Clock,
    pub saved: Saved,
    pub is_dirty: bool,
}

/// Where a partition's changes stand. Its fields are those of format version 1.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    pub seed: [u64; 2],
    pub last_offset: Option<i64>,
    pub sources: Vec<Source>,
    /// Its entries from before this have left the window.
    pub kept_from: Clock,
    /// The number of its entries in the window.
    pub remembered: u32,
    /// When something doubtful last passed, for any row.
    pub stirred: Clock,
    /// Changes with a key that last passed before this pass again.
    pub keyed_doubt_before: Clock,
    /// Changes without a key that last passed before this pass again.
    pub keyless_doubt_before: Clock,
    open_deletes: Vec<OpenDelete>,
    pub drops: Drops,
    pub counters: Counters,
}

/// A delete whose tombstone has not come.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct OpenDelete {
    pub row: Option<RowId>,
    pub fingerprint: Fingerprint,
    pub source: usize,
    pub address: u64,
    /// It passed as new, so its tombstone is new too.
    pub was_new: bool,
    /// It was dropped without proof, and its tombstone goes with it.
    pub was_below_mark: bool,
    /// It was itself in doubt of being a twin, for want of a key.
    pub was_unprovable: bool,
}

impl Standing {
    pub fn new(seed: [u64; 2]) -> Self {
        Self { seed, ..Self::default() }
    }

    /// Says whether a filter can have written this.
    pub fn is_possible(&self) -> bool {
        self.counters.are_possible() && self.open_deletes.iter().all(|delete| delete.source < self.sources.len())
    }

    pub fn open_delete(&mut self, delete: OpenDelete) {
        if self.open_deletes.len() == MAX_OPEN_DELETES {
            self.open_deletes.remove(0);
        }
        self.open_deletes.push(delete);
    }

    /// Returns the delete that was this row's last record, if it was one. Any next record for the row ends the wait.
    #[inline]
    pub fn close_delete(&mut self, row: Option<RowId>) -> Option<OpenDelete> {
        let found = self.open_deletes.iter().position(|delete| delete.row == row)?;
        Some(if found + 1 == self.open_deletes.len() {
            self.open_deletes.pop()?
        } else {
            self.open_deletes.remove(found)
        })
    }

    /// Records may have gone by unseen, so nothing from before proves that the sink is up to date.
    pub fn doubt_everything(&mut self, now: Clock) {
        (self.stirred, self.keyed_doubt_before, self.keyless_doubt_before) = (now, now, now);
        self.open_deletes.clear();
        self.sources.iter_mut().for_each(|source| (source.first, source.runs.is_followed) = (None, false));
    }
}
