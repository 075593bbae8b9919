//! A commit: one write.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::frozen::Frozen;
use super::journal::{Chunk, Saved, SavedVisit};
use super::shelf::Shelf;
use super::{history, keys, ledger, v1, v2, v3};
use crate::dedup::history::by_partition::{Memory, Partition, Past};
use crate::dedup::rules::Clock;
use crate::dedup::{Settings, Strategy};
use crate::store::{self, Space, StateError, Store, Write, value};

/// With its key and checksum, a chunk fits in 64 KiB.
const MAX_CHUNK_ENTRIES: usize = 1_320;

/// A last chunk with fewer entries is rewritten with the new ones, so that small commits leave few keys.
const MIN_CHUNK_ENTRIES: usize = 32;

/// The short chunks of this many are in memory at a time.
const PARTITIONS_PER_READ: usize = 256;

pub fn save(mut shelf: Shelf<'_>, memory: &mut Memory, bookmark: Option<&[u8]>) -> Result<(), StateError> {
    let mut retired = shelf.take_retired();
    let Shelf { store, settings, journal } = shelf;
    if settings.scratch {
        retired.extend(journal.forgotten.drain(..).map(|key| (key, None)));
        return if retired.is_empty() { Ok(()) } else { Ok(store.write(retired)?) };
    }
    let mut dirty = std::mem::take(&mut memory.partitions.dirty);
    let (partitions, past) = (&mut memory.partitions.all, &mut memory.past);
    journal.saved.resize_with(partitions.len(), Saved::default);
    let (clock, identity) = (memory.window.clock(), journal.identities.first());
    let mut commit = Commit { settings, clock, identity, puts: Vec::new(), deletes: Vec::new() };

    // An old bookmark beside new state would have the host cut off output that the filter takes as written.
    // A new one beside old state has it skip records that the filter has not seen, so that must show. So must one
    // partition's new head beside another's old one, since a key can have records in both.
    let can_tear = bookmark.is_some() || dirty.len() > 1 && !settings.truncates_by_partition;
    commit.puts.extend(can_tear.then(|| value::put(keys::of_unfinished_commit(&settings.stream), &clock)));
    let bookmark_key = || keys::of_stream(Space::Bookmark, &settings.stream).into_vec();
    commit.puts.extend(bookmark.map(|bookmark| value::put(bookmark_key(), &v1::Bytes(bookmark))));
    // The sign of an earlier one stays until a head carries its clock.
    let is_finished = if journal.is_unfinished { !dirty.is_empty() } else { can_tear };
    if is_finished {
        journal.is_unfinished = false;
        commit.deletes.push(keys::of_unfinished_commit(&settings.stream));
    }
    commit.puts.extend(retired);
    commit.deletes.append(&mut journal.forgotten);

    let mut unsaved: HashMap<usize, Vec<v1::Entry>> = HashMap::new();
    for &number in &dirty {
        commit.drop_old_chunks(past, (number, &mut partitions[number]), &mut journal.saved[number]);
        // An entry can leave the window before any commit has stored it.
        let open = past.share(number).open.entries();
        for entry in &open[open.partition_point(|entry| entry.clock() < journal.unsaved_from)..] {
            unsaved.entry(number).or_default().push(v1::freeze_entry(entry));
        }
    }
    for entry in memory.window.since(journal.unsaved_from) {
        if entry.clock() >= partitions[entry.partition()].state.kept_from {
            unsaved.entry(entry.partition()).or_default().push(v1::freeze_entry(entry));
        }
    }
    // In the order of their keys, a store reads each of its pages once.
    dirty.sort_unstable_by_key(|&number| (partitions[number].naming.topic, partitions[number].number));
    for dirty in dirty.chunks(PARTITIONS_PER_READ) {
        let growing: Vec<usize> = dirty.iter().copied().filter(|it| unsaved.contains_key(it)).collect();
        let mut tails = take_short_tails(store, &settings.stream, partitions, &mut journal.saved, &growing)?;
        for &number in dirty {
            let (partition, saved) = (&mut partitions[number], &mut journal.saved[number]);
            let mut entries = unsaved.remove(&number).unwrap_or_default();
            entries.splice(..0, tails.remove(&number).unwrap_or_default());
            commit.put_entries(partition, saved, &entries, &past.share(number).addresses);
            let steps = (&mut commit.puts, &mut commit.deletes);
            let history = history::save(&settings.stream, past, (number, partition), saved, steps);
            commit.put_head(partition, saved, history);
            commit.deletes.extend(ledger::stale_pages(store, settings, partition, &mut saved.trimmed_to)?);
            partition.is_dirty = false;
        }
    }
    journal.unsaved_from = commit.clock;
    // A page that is ahead of its head would have records dropped that the filter has never seen.
    for ((partition, number), page) in memory.pages.take_unsaved() {
        let partition = &partitions[partition];
        if partition.ledger.reaches(number, settings.reread_depth) {
            let key = keys::of_ledger_page(&settings.stream, partition, number);
            commit.puts.push(value::put(key, &v2::Page::freeze(&page)));
        }
    }

    commit.puts.extend(commit.deletes.into_iter().map(|key| (key, None)));
    if commit.puts.is_empty() { Ok(()) } else { Ok(store.write(commit.puts)?) }
}

/// Reads back each last chunk that is short, and takes it off its partition's list.
fn take_short_tails(
    store: &mut dyn Store,
    stream: &str,
    partitions: &[Partition],
    saved: &mut [Saved],
    growing: &[usize],
) -> Result<HashMap<usize, Vec<v1::Entry>>, StateError> {
    let (mut tails, mut keys) = (Vec::new(), Vec::new());
    for &number in growing {
        if let Some(tail) = saved[number].chunks.pop_back_if(|tail| tail.entries < MIN_CHUNK_ENTRIES) {
            saved[number].entries -= tail.entries;
            tails.push((number, tail.entries));
            keys.push(keys::of_window_chunk(stream, &partitions[number], tail.first));
        }
    }
    let mut values = store::get_all(store, &keys)?.into_iter();
    let read = |((number, count), key): ((usize, usize), &Vec<u8>)| {
        let stored = values.next().flatten().ok_or_else(|| StateError::damaged(key, "it is missing"))?;
        let entries = v3::decode_window_chunk(key, &stored)?.0.entries().get(..count);
        Ok((number, entries.ok_or_else(|| StateError::damaged(key, "it is too short"))?.to_vec()))
    };
    tails.into_iter().zip(&keys).map(read).collect()
}

struct Commit<'a> {
    settings: &'a Settings,
    clock: Clock,
    identity: Option<&'a v2::Identity>,
    puts: Vec<Write>,
    /// These go last, when no head needs them any more.
    deletes: Vec<Vec<u8>>,
}

impl Commit<'_> {
    fn drop_old_chunks(&mut self, past: &mut Past, (number, partition): (usize, &mut Partition), saved: &mut Saved) {
        let state = &mut partition.state;
        if self.settings.strategy == Strategy::Ordered {
            let oldest_mark = state.sources.iter().map(|source| source.mark_since).min();
            state.kept_from = state.kept_from.max(oldest_mark.unwrap_or(0));
        }
        let needed_from = past.share(number).open_from(state.kept_from);
        while let Some(chunk) = saved.chunks.pop_front_if(|chunk| chunk.last < needed_from) {
            saved.entries -= chunk.entries;
            self.deletes.push(keys::of_window_chunk(&self.settings.stream, partition, chunk.first));
        }
    }

    fn put_entries(
        &mut self,
        partition: &Partition,
        saved: &mut Saved,
        entries: &[v1::Entry],
        addresses: &VecDeque<(Clock, u64)>,
    ) {
        for entries in entries.chunks(MAX_CHUNK_ENTRIES) {
            let clock = |number: usize| v1::thaw_entry(&entries[number], 0).clock();
            let chunk = Chunk { first: clock(0), last: clock(entries.len() - 1), entries: entries.len() };
            let key = keys::of_window_chunk(&self.settings.stream, partition, chunk.first);
            let [start, end] = [chunk.first, chunk.last + 1].map(|clock| addresses.partition_point(|it| it.0 < clock));
            let stored: v3::WindowChunk<'_> =
                (v1::Bytes(entries.as_flattened().as_flattened()), addresses.range(start..end).copied().collect());
            self.puts.push(value::put(key, &stored));
            saved.entries += chunk.entries;
            saved.chunks.push_back(chunk);
        }
    }

    fn put_head(&mut self, partition: &Partition, saved: &mut Saved, history: v3::History) {
        saved.visits.resize(partition.state.sources.len(), SavedVisit::default());
        let ends = saved.chunks.front().zip(saved.chunks.back());
        let visits = saved.visits.iter_mut().enumerate().map(|(source, it)| self.put_visit(partition, source, it));
        let v1 = v1::Head {
            visits: visits.collect(),
            strategy: v1::Strategy::freeze(self.settings.strategy),
            window: self.settings.window,
            clock: self.clock,
            stored: ends.map_or(0..0, |(oldest, newest)| oldest.first..newest.last + 1),
            entries: saved.entries as u32,
            state: Frozen::freeze(&partition.state),
        };
        let (ledger, identity) = (Frozen::freeze(&partition.ledger), self.identity.cloned());
        let v2 = v2::Head { v1, ledger, former_rows_before: saved.former_rows_before, identity };
        let head = v3::Head { v2, state: v3::PartitionState::freeze(&partition.state), history };
        let key = keys::of_partition(Space::Partition, &self.settings.stream, partition).into_vec();
        self.puts.push(value::put(key, &head));
    }

    /// Stores a visit's new whole chunks. Returns how many it has, and the tallies that are left over.
    fn put_visit(&mut self, partition: &Partition, source: usize, saved: &mut SavedVisit) -> (usize, Vec<v1::Tally>) {
        let visit = &partition.state.sources[source].visit;
        let key = |serial, chunk| keys::of_visit_chunk(&self.settings.stream, partition, source, serial, chunk);
        if saved.serial != visit.serial {
            self.deletes.extend((0..saved.chunks).map(|chunk| key(saved.serial, chunk)));
            *saved = SavedVisit { serial: visit.serial, chunks: 0 };
        }
        let mut unsaved = visit.tallies.after(saved.chunks * v1::TALLIES_PER_CHUNK).map(v1::Tally::freeze);
        loop {
            let chunk = Vec::from_iter(unsaved.by_ref().take(v1::TALLIES_PER_CHUNK));
            if chunk.len() < v1::TALLIES_PER_CHUNK {
                return (saved.chunks, chunk);
            }
            self.puts.push(value::put(key(saved.serial, saved.chunks), &chunk));
            saved.chunks += 1;
        }
    }
}
