//! What the manual calls the *history*: the changes that have left the window, in chunks that lie in the store.
//!
//! A change is found by its address, so only what has one is kept. Nothing here is indexed by key. The rules learn
//! of a key from two small sets instead: the keys that left the window in doubt, and a sample that shows keys moving.

mod chunk;
mod doubts;
mod homes;
mod share;
mod spans;

use std::collections::BTreeSet;

pub use chunk::{Sealed, Summary};
pub use doubts::Doubted;
use homes::Homes;
pub use share::Share;
pub use spans::Span;

use super::backing::Backing;
use super::entry::Entry;
use super::partitions::Partitions;
use super::source::NO_SOURCE;
use crate::change::{Fingerprint, RowId};
use crate::dedup::Settings;
use crate::dedup::rules::Clock;
use crate::store::StateError;

/// A chunk of this many fits in 32 KiB, and one of the fewest is still worth its key.
const CHUNK_ENTRIES: (usize, usize) = (64, 1_536);

/// What one chunk of each partition may hold together. More partitions get smaller chunks.
const ENTRIES_IN_MEMORY: usize = 1 << 17;

/// A look-up gives up after this many entries, but tries no fewer and no more chunks than `CHUNKS_TRIED` says.
const ENTRIES_TRIED: usize = 32 * CHUNK_ENTRIES.1;
const CHUNKS_TRIED: (usize, usize) = (4, 256);

/// A partition's keys in doubt take at most the room of this many of its chunks.
const CHUNKS_OF_DOUBTS: usize = 4;

#[derive(Debug, Default)]
pub struct Past {
    /// The number of changes to keep.
    limit: u64,
    window: u32,
    /// By the partition's number in the filter.
    shares: Vec<Share>,
    /// By the topic's number in the filter.
    homes: Vec<Homes>,
    sealed_entries: u64,
    /// The end of each partition's oldest chunk.
    oldest_chunks: BTreeSet<(Clock, usize)>,
    has_kept_any: bool,
}

impl Past {
    pub fn new(settings: &Settings) -> Self {
        Self { limit: settings.history_limit(), window: settings.window, ..Self::default() }
    }

    pub fn is_on(&self) -> bool {
        self.limit > 0
    }

    /// Returns the number of changes that the window and the history hold together.
    pub fn reach(&self) -> u64 {
        self.limit.saturating_add(self.window.into())
    }

    pub fn has_kept_any(&self) -> bool {
        self.has_kept_any
    }

    #[inline(always)]
    pub fn share(&mut self, partition: usize) -> &mut Share {
        if partition >= self.shares.len() {
            self.shares.resize_with(partition + 1, Share::default);
        }
        &mut self.shares[partition]
    }

    /// Keeps an entry that has left the window, and says whether that has filled a chunk.
    #[inline(always)]
    pub fn keep(&mut self, partitions: &Partitions, entry: Entry, address: u64) -> bool {
        self.has_kept_any = true;
        let size = self.chunk_entries(partitions);
        self.share(entry.partition()).push(entry, address) >= size
    }

    /// Takes note of the key of an entry that has left the window.
    #[inline(always)]
    pub fn note_row(&mut self, partitions: &mut Partitions, entry: &Entry) {
        let Some(row) = entry.row else { return };
        let (partition, clock) = (entry.partition(), entry.clock());
        let source = &partitions.all[partition].state.sources[entry.source()];
        if source.doubt_of(entry.doubt(), clock).exists() {
            self.note_doubt(partitions, row, entry);
        } else if source.id == NO_SOURCE {
            // This is a count of rows without a key.
            return;
        } else {
            self.share(partition).doubts.remove(row);
        }
        self.note_home(partitions, row, partition, clock + 1);
    }

    /// If the row was last on another partition, nothing of its topic from before `now` shows that a sink is up to date.
    #[inline(always)]
    pub fn note_home(&mut self, partitions: &mut Partitions, row: RowId, partition: usize, now: Clock) {
        let topic = partitions.all[partition].naming.topic;
        if topic >= self.homes.len() {
            self.homes.resize_with(topic + 1, Homes::default);
        }
        let Some(former) = self.homes[topic].settle(row, partition) else { return };
        for changed in [former, partition] {
            self.share(changed).has_unsaved_homes = true;
        }
        if former != partition {
            partitions.doubt_keys_of_topic(partition, now);
        }
    }

    /// Returns the sampled rows whose home is this partition.
    pub fn rows_at_home(&self, topic: usize, partition: usize) -> Vec<RowId> {
        self.homes.get(topic).map_or_else(Vec::new, |homes| homes.rows_of(partition).collect())
    }

    /// Hands a partition's open chunk to the store.
    #[cold]
    pub fn seal(&mut self, backing: &mut dyn Backing, partitions: &Partitions, partition: usize) {
        let share = self.share(partition);
        let summary = share.summarise();
        let is_kept = backing.keep_chunk(&partitions.all[partition], &summary, share.open.entries());
        share.open.clear();
        if is_kept {
            self.add_sealed(partition, &summary);
        }
    }

    /// Takes note of a chunk that is in the store, and is its partition's newest.
    pub fn add_sealed(&mut self, partition: usize, summary: &Summary) {
        if self.share(partition).sealed.is_empty() {
            self.oldest_chunks.insert((summary.sealed.last, partition));
        }
        self.share(partition).add(summary);
        self.sealed_entries += u64::from(summary.sealed.entries);
    }

    /// Takes note of what a head says, once its partition's chunks have been added.
    pub fn resume(&mut self, partition: usize, highest: Option<u64>, found_in: Clock) {
        self.has_kept_any |= highest.is_some();
        let share = self.share(partition);
        (share.highest, share.found_in) = (highest, found_in);
    }

    /// Forgets the oldest chunks, as long as the limit and `spare` more changes are left.
    #[cold]
    pub fn trim(&mut self, backing: &mut dyn Backing, partitions: &mut Partitions, now: Clock, spare: u64) {
        let wanted = self.limit.saturating_add(spare);
        while let Some(&(last, partition)) = self.oldest_chunks.first() {
            let oldest = self.shares[partition].sealed[0];
            let left = self.sealed_entries - u64::from(oldest.entries);
            // The partitions' chunks overlap in time, so the count alone does not show that all that is newer stays.
            let is_old = last.saturating_add(wanted).saturating_add(self.window.into()) < now;
            if self.is_on() && (left < wanted || !is_old) {
                return;
            }
            self.oldest_chunks.pop_first();
            self.sealed_entries = left;
            self.oldest_chunks.extend(self.shares[partition].forget_oldest().map(|next| (next.last, partition)));
            let own = partitions.touch(partition);
            own.state.sources.iter_mut().for_each(|source| source.forget_through(last));
            backing.forget_chunk(own, oldest.first);
        }
    }

    /// Forgets all, in a state that was written with a history and is opened without one.
    pub fn clear(&mut self, backing: &mut dyn Backing, partitions: &mut Partitions) {
        self.trim(backing, partitions, 0, 0);
        for (partition, share) in self.shares.iter_mut().enumerate().filter(|(_, share)| share.highest.is_some()) {
            *share = Share::default();
            share.has_unsaved_homes = true;
            partitions.touch(partition);
        }
        (self.homes, self.has_kept_any) = (Vec::new(), false);
    }

    /// Returns the last time that the change at `address` passed.
    pub fn find(
        &mut self,
        backing: &mut dyn Backing,
        partitions: &Partitions,
        (partition, source): (usize, usize),
        name: Fingerprint,
        address: u64,
    ) -> Result<Option<Entry>, StateError> {
        if self.share(partition).highest < Some(address) {
            return Ok(None);
        }
        let room = ENTRIES_TRIED.min(2 * ENTRIES_IN_MEMORY / partitions.all.len()) / self.chunk_entries(partitions);
        let own = &partitions.all[partition];
        let wanted = share::Wanted {
            name,
            source,
            address,
            last_doubt_at: own.state.last_doubt_at,
            most_chunks: room.clamp(CHUNKS_TRIED.0, CHUNKS_TRIED.1),
        };
        let found = self.shares[partition].find(&wanted, &mut |first| backing.chunk(own, first))?;
        Ok(found.map(|entry| entry.in_partition(partition)))
    }

    #[cold]
    fn note_doubt(&mut self, partitions: &mut Partitions, row: RowId, entry: &Entry) {
        let most = CHUNKS_OF_DOUBTS * Self::largest_chunk(partitions);
        let doubted = Doubted { clock: entry.clock(), source: entry.source(), doubt: entry.doubt() };
        if let Some(before) = self.share(entry.partition()).doubts.insert(row, doubted, most) {
            partitions.all[entry.partition()].state.doubt_keys_before(before);
        }
    }

    /// The history's bound is in whole chunks, so a small window gets small ones.
    #[inline(always)]
    fn chunk_entries(&self, partitions: &Partitions) -> usize {
        Self::largest_chunk(partitions).min(self.window as usize)
    }

    #[inline(always)]
    fn largest_chunk(partitions: &Partitions) -> usize {
        (ENTRIES_IN_MEMORY / partitions.all.len()).clamp(CHUNK_ENTRIES.0, CHUNK_ENTRIES.1)
    }
}
