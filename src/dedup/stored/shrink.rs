//! Loads a stored window that is larger than the one wanted, in no more memory than the smaller one takes.

use super::{Entries, keys};
use crate::dedup::Settings;
use crate::dedup::memory::{Clock, Entry};
use crate::dedup::rules::Memory;
use crate::store::{StateError, Store, value};

/// The entries of this many clocks are sorted at a time.
const BAND_CLOCKS: Clock = 1 << 18;

/// An archive that is ahead of its heads counts for nothing, so it may be written before the commit.
const MAX_UNCOMMITTED_ARCHIVE: usize = 8_192;

/// Passes all stored entries through the empty window, oldest first, and retires those that it cannot hold.
pub fn refill_window(store: &mut dyn Store, settings: &Settings, memory: &mut Memory) -> Result<(), StateError> {
    let mut next = first_clock_from(memory, 0);
    while let Some(start) = next {
        for entry in read_band(store, &settings.stream, memory, start)? {
            if let Some(oldest) = memory.window.restore(entry) {
                memory.retire(oldest, settings);
            }
            if memory.archive.uncommitted_keys() >= MAX_UNCOMMITTED_ARCHIVE {
                store.write(memory.archive.take_writes().collect())?;
            }
        }
        next = first_clock_from(memory, start + BAND_CLOCKS);
    }
    Ok(())
}

/// Returns the lowest clock from `start` on that some chunk spans.
fn first_clock_from(memory: &Memory, start: Clock) -> Option<Clock> {
    let next_chunks = memory.partitions.all.iter().filter_map(|partition| {
        let chunks = &partition.saved.chunks;
        chunks.get(chunks.partition_point(|chunk| chunk.last < start))
    });
    next_chunks.map(|chunk| chunk.first.max(start)).min()
}

fn read_band(store: &mut dyn Store, stream: &str, memory: &Memory, start: Clock) -> Result<Vec<Entry>, StateError> {
    let mut band = Vec::new();
    for (number, partition) in memory.partitions.all.iter().enumerate() {
        let clocks = start.max(partition.standing.kept_from)..start + BAND_CLOCKS;
        for chunk in partition.saved.chunks.iter().filter(|it| it.last >= clocks.start && it.first < clocks.end) {
            let key = keys::of_window_chunk(stream, partition, chunk.first);
            let stored = store.get(std::slice::from_ref(&key))?.pop().flatten();
            let stored = stored.ok_or_else(|| StateError::damaged(&key, "it is missing"))?;
            let Entries(bytes) = value::decode(&key, &stored)?;
            let entries = bytes.as_chunks().0.iter().take(chunk.entries).map(|bytes| Entry::from_stored(bytes, number));
            band.extend(entries.filter(|entry| clocks.contains(&entry.clock())));
        }
    }
    band.sort_unstable_by_key(Entry::clock);
    Ok(band)
}
