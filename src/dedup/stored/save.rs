//! A commit: one write.

use hashbrown::HashMap;

use super::frozen::Frozen;
use super::journal::{Chunk, Saved, SavedVisit};
use super::shelf::Shelf;
use super::{keys, ledger, v1, v2};
use crate::dedup::history::by_partition::{Entry, Memory, Partition};
use crate::dedup::rules::Clock;
use crate::dedup::{Settings, Strategy};
use crate::store::{self, Space, StateError, Store, Write, value};

/// With its key and checksum, a chunk fits in 64 KiB.
const MAX_CHUNK_ENTRIES: usize = 1_320;

/// A last chunk with fewer entries is rewritten with the new ones, so that small commits leave few keys.
const MIN_CHUNK_ENTRIES: usize = 64;

pub fn save(mut shelf: Shelf<'_>, memory: &mut Memory, bookmark: Option<&[u8]>) -> Result<(), StateError> {
    let archived: Vec<Write> = shelf.take_archive_writes().collect();
    let Shelf { store, settings, journal } = shelf;
    let dirty = std::mem::take(&mut memory.partitions.dirty);
    let partitions = &mut memory.partitions.all;
    journal.saved.resize_with(partitions.len(), Saved::default);
    let (clock, identity) = (memory.window.clock(), journal.identities.first());
    let mut commit = Commit { settings, clock, identity, puts: Vec::new(), deletes: Vec::new() };

    // An old bookmark beside new state would have the host cut off output that the filter takes as written.
    // A new one beside old state has it skip records that the filter has not seen, so that must show.
    if let Some(bookmark) = bookmark {
        commit.puts.push(value::put(keys::of_unfinished_commit(&settings.stream), &commit.clock));
        let key = keys::of_stream(Space::Bookmark, &settings.stream).into_vec();
        commit.puts.push(value::put(key, &v1::Bytes(bookmark)));
    }
    // The sign of an earlier one stays until a head carries its clock.
    let is_finished = if journal.is_unfinished { !dirty.is_empty() } else { bookmark.is_some() };
    if is_finished {
        journal.is_unfinished = false;
        commit.deletes.push(keys::of_unfinished_commit(&settings.stream));
    }
    commit.puts.extend(journal.leftovers.drain(..).map(|key| (key, None)));
    commit.puts.extend(archived);

    dirty.iter().for_each(|&it| commit.drop_old_chunks(&mut partitions[it], &mut journal.saved[it]));
    let mut unsaved: HashMap<usize, Vec<&Entry>> = HashMap::new();
    for entry in memory.window.since(journal.unsaved_from) {
        if entry.clock() >= partitions[entry.partition()].state.kept_from {
            unsaved.entry(entry.partition()).or_default().push(entry);
        }
    }
    let growing: Vec<usize> = dirty.iter().copied().filter(|it| unsaved.contains_key(it)).collect();
    let mut tails = take_short_tails(store, &settings.stream, partitions, &mut journal.saved, &growing)?;
    for number in dirty {
        let (partition, saved) = (&mut partitions[number], &mut journal.saved[number]);
        let mut entries = tails.remove(&number).unwrap_or_default();
        entries.extend(unsaved.remove(&number).into_iter().flatten().map(v1::freeze_entry));
        commit.put_entries(partition, saved, &entries);
        commit.put_head(partition, saved);
        commit.deletes.extend(ledger::stale_pages(store, settings, partition, &mut saved.trimmed_to)?);
        partition.is_dirty = false;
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
        let entries = value::decode::<v1::Bytes<'_>>(key, &stored)?.entries().get(..count);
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
    fn drop_old_chunks(&mut self, partition: &mut Partition, saved: &mut Saved) {
        let state = &mut partition.state;
        if self.settings.strategy == Strategy::Ordered {
            let oldest_mark = state.sources.iter().map(|source| source.mark_since).min();
            state.kept_from = state.kept_from.max(oldest_mark.unwrap_or(0));
        }
        let kept_from = state.kept_from;
        while let Some(chunk) = saved.chunks.pop_front_if(|chunk| chunk.last < kept_from) {
            saved.entries -= chunk.entries;
            self.deletes.push(keys::of_window_chunk(&self.settings.stream, partition, chunk.first));
        }
    }

    fn put_entries(&mut self, partition: &Partition, saved: &mut Saved, entries: &[v1::Entry]) {
        for entries in entries.chunks(MAX_CHUNK_ENTRIES) {
            let clock = |number: usize| v1::thaw_entry(&entries[number], 0).clock();
            let chunk = Chunk { first: clock(0), last: clock(entries.len() - 1), entries: entries.len() };
            let key = keys::of_window_chunk(&self.settings.stream, partition, chunk.first);
            self.puts.push(value::put(key, &v1::Bytes(entries.as_flattened().as_flattened())));
            saved.entries += chunk.entries;
            saved.chunks.push_back(chunk);
        }
    }

    fn put_head(&mut self, partition: &Partition, saved: &mut Saved) {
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
        let head = v2::Head { v1, ledger, former_rows_before: saved.former_rows_before, identity };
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
