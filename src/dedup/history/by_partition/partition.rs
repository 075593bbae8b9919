//! Where one partition stands.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::drops::Drops;
use super::ledger::Ledger;
use super::milestones::Milestones;
use super::source::Source;
use crate::change::{Change, Fingerprint, Naming, RowId};
use crate::dedup::Counters;
use crate::dedup::rules::{Clock, Fate, Reach};

/// A tombstone follows its delete at once. Only where a dump mixes partitions do several deletes wait.
const MAX_OPEN_DELETES: usize = 32;

#[derive(Debug)]
pub struct Partition {
    pub topic: Arc<str>,
    pub number: Option<u32>,
    pub naming: Naming,
    pub state: PartitionState,
    pub ledger: Ledger,
    pub is_dirty: bool,
}

/// Where a partition's changes stand.
#[derive(Debug, Default)]
pub struct PartitionState {
    pub seed: [u64; 2],
    pub last_offset: Option<i64>,
    pub sources: Vec<Source>,
    /// Its entries from before this have left the window.
    pub kept_from: Clock,
    /// The number of its entries in the window.
    pub remembered: u32,
    /// When something doubtful last passed, for any row.
    pub last_doubt_at: Clock,
    /// Changes with a key that last passed before this pass again.
    pub keyed_doubt_before: Clock,
    /// Changes without a key that last passed before this pass again.
    pub keyless_doubt_before: Clock,
    /// When records last went by unseen.
    pub lost_track_at: Clock,
    pub open_deletes: Vec<OpenDelete>,
    pub last_change: Option<LastChange>,
    /// At these addresses, it has dropped a row without a key on the strength of a pass that its own count lacks.
    pub borrowed: Option<RangeInclusive<u64>>,
    pub milestones: Milestones,
    pub drops: Drops,
    pub counters: Counters,
}

/// A delete whose tombstone has not come.
#[derive(Debug, Clone, Copy)]
pub struct OpenDelete {
    pub row: Option<RowId>,
    pub name: Fingerprint,
    pub source: usize,
    pub address: u64,
    pub fate: Fate,
}

/// The last record that could name a bare delete after it.
#[derive(Debug, Clone, Copy)]
pub struct LastChange {
    pub name: Fingerprint,
    pub source: usize,
    pub offset: i64,
    pub was_new: bool,
}

impl Partition {
    /// Records have gone by unseen, or have come out of order.
    #[cold]
    pub fn lose_track(&mut self, now: Clock) {
        self.state.doubt_everything(now);
        self.state.drops = Drops::default();
        self.ledger.is_from_start = false;
    }
}

impl PartitionState {
    /// Says whether a filter can have written this.
    pub fn is_possible(&self) -> bool {
        let mut sources = self.open_deletes.iter().map(|it| it.source).chain(self.last_change.map(|it| it.source));
        self.counters.are_possible() && sources.all(|source| source < self.sources.len())
    }

    /// A source that was stored without a server goes on as that of the first server to come, whose label it takes.
    #[inline(never)]
    pub fn under_stored_source(&mut self, change: &Change, label: &str) -> Change {
        let unnamed = change.without_server();
        if self.sources.iter().any(|source| source.id == change.source) {
            return *change;
        }
        match self.sources.iter_mut().find(|source| source.id == unnamed.source) {
            Some(source) if source.label == label => unnamed,
            Some(source) if !source.label.contains('@') => {
                source.label = label.into();
                unnamed
            }
            _ => *change,
        }
    }

    pub fn open_delete(&mut self, delete: OpenDelete) {
        if self.open_deletes.len() == MAX_OPEN_DELETES {
            self.open_deletes.remove(0);
        }
        self.open_deletes.push(delete);
    }

    pub fn close_delete(&mut self, row: Option<RowId>) -> Option<OpenDelete> {
        let found = self.open_deletes.iter().position(|delete| delete.row == row)?;
        // Removing the last would still call `memmove`, which is dear in WebAssembly.
        if found + 1 == self.open_deletes.len() {
            self.open_deletes.pop()
        } else {
            Some(self.open_deletes.remove(found))
        }
    }

    /// Takes note that something doubtful has passed.
    pub fn doubt(&mut self, reach: Reach, now: Clock) {
        self.last_doubt_at = now;
        if reach >= Reach::EveryKey {
            self.keyed_doubt_before = now;
        }
        if reach == Reach::EveryRow {
            self.keyless_doubt_before = now;
        }
    }

    /// Puts every key in doubt for the changes that passed before `clock`, which may lie in the past.
    pub fn doubt_keys_before(&mut self, clock: Clock) {
        self.last_doubt_at = self.last_doubt_at.max(clock);
        self.keyed_doubt_before = self.keyed_doubt_before.max(clock);
    }

    /// Nothing from before proves that the sink is up to date, or how a visit began.
    pub fn doubt_everything(&mut self, now: Clock) {
        self.doubt(Reach::EveryRow, now);
        self.open_deletes.clear();
        (self.lost_track_at, self.last_change) = (now, None);
        for source in &mut self.sources {
            (source.first, source.unseen_until_ms, source.runs.is_followed) = (None, None, false);
        }
    }

    /// Takes note of a record that has passed before.
    pub fn note_replay(&mut self, source: usize) {
        self.sources[source].rewind_evidence = Default::default();
        self.counters.replays += u64::from(!std::mem::replace(&mut self.sources[source].is_replaying, true));
    }
}
