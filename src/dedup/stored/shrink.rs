//! Loads a stored window that is larger than the one wanted, in no more memory than the smaller one takes.

use super::journal::Saved;
use super::shelf::{self, Shelf};
use super::{keys, v1, v3};
use crate::dedup::history::by_partition::{Entry, Memory};
use crate::dedup::rules::Clock;
use crate::store::StateError;

/// The entries of this many clocks are sorted at a time.
const BAND_CLOCKS: Clock = 1 << 18;

/// What no head lists counts for nothing, so past these sizes it is written before the commit.
const MAX_UNCOMMITTED_ARCHIVE: usize = 8_192;
const MAX_UNCOMMITTED_CHUNK_BYTES: usize = 1 << 20;

/// Passes all stored entries through the empty window, oldest first, and retires those that it cannot hold.
pub fn refill_window(shelf: &mut Shelf<'_>, memory: &mut Memory) -> Result<(), StateError> {
    let mut next = first_clock_from(&shelf.journal.saved, 0);
    while let Some(start) = next {
        for entry in read_band(shelf, memory, start)? {
            if let Some(oldest) = memory.window.restore(entry) {
                memory.retire(shelf, oldest, 0);
            }
            if shelf.journal.unsaved_archive.len() >= MAX_UNCOMMITTED_ARCHIVE
                || shelf.journal.unsaved_chunk_bytes >= MAX_UNCOMMITTED_CHUNK_BYTES
            {
                let writes = shelf.take_retired();
                shelf.store.write(writes)?;
            }
        }
        next = first_clock_from(&shelf.journal.saved, start + BAND_CLOCKS);
    }
    Ok(())
}

/// Returns the lowest clock from `start` on that some chunk spans.
fn first_clock_from(saved: &[Saved], start: Clock) -> Option<Clock> {
    let next_chunks =
        saved.iter().filter_map(|it| it.chunks.get(it.chunks.partition_point(|chunk| chunk.last < start)));
    next_chunks.map(|chunk| chunk.first.max(start)).min()
}

fn read_band(shelf: &mut Shelf<'_>, memory: &Memory, start: Clock) -> Result<Vec<Entry>, StateError> {
    let mut band = Vec::new();
    for (number, partition) in memory.partitions.all.iter().enumerate() {
        let clocks = start.max(partition.state.kept_from)..start + BAND_CLOCKS;
        let chunks = &shelf.journal.saved[number].chunks;
        for chunk in chunks.iter().filter(|it| it.last >= clocks.start && it.first < clocks.end) {
            let key = keys::of_window_chunk(&shelf.settings.stream, partition, chunk.first);
            let stored = shelf::get(shelf.store, &key)?.ok_or_else(|| StateError::damaged(&key, "it is missing"))?;
            let (bytes, _) = v3::decode_window_chunk(&key, &stored)?;
            let entries = bytes.entries().iter().take(chunk.entries).map(|entry| v1::thaw_entry(entry, number));
            band.extend(entries.filter(|entry| clocks.contains(&entry.clock())));
        }
    }
    band.sort_unstable_by_key(Entry::clock);
    Ok(band)
}
