//! A commit: one write.

use hashbrown::HashMap;

use super::{Chunk, Entries, Head, Journal, SavedVisit, Sequel, TALLIES_PER_CHUNK, keys, ledger};
use crate::dedup::memory::{Clock, Entry, Partition, Tally};
use crate::dedup::rules::Memory;
use crate::dedup::{Settings, Strategy};
use crate::store::{Space, StateError, Store, Write, value};

/// With its key and checksum, a chunk fits in 64 KiB.
const MAX_CHUNK_ENTRIES: usize = 1_320;

/// A last chunk with fewer entries is rewritten with the new ones, so that small commits leave few keys.
const MIN_CHUNK_ENTRIES: usize = 64;

pub fn save(
    store: &mut dyn Store,
    settings: &Settings,
    memory: &mut Memory,
    journal: &mut Journal,
    bookmark: Option<&[u8]>,
) -> Result<(), StateError> {
    let dirty = std::mem::take(&mut memory.partitions.dirty);
    let partitions = &mut memory.partitions.all;
    let mut commit = Commit { settings, clock: memory.window.clock(), puts: Vec::new(), deletes: Vec::new() };

    // An old bookmark beside new state would have the host cut off output that the filter takes as written.
    // A new one beside old state has it skip records that the filter has not seen, so that must show.
    if let Some(bookmark) = bookmark {
        commit.puts.push(value::put(keys::of_unfinished_commit(&settings.stream), &commit.clock));
        commit.puts.push(value::put(keys::of_stream(Space::Bookmark, &settings.stream).into_vec(), &Entries(bookmark)));
    }
    // The sign of an earlier one stays until a head carries its clock.
    let is_finished = if journal.is_unfinished { !dirty.is_empty() } else { bookmark.is_some() };
    if is_finished {
        journal.is_unfinished = false;
        commit.deletes.push(keys::of_unfinished_commit(&settings.stream));
    }
    commit.puts.extend(journal.leftovers.drain(..).map(|key| (key, None)));
    commit.puts.extend(memory.archive.take_writes());

    dirty.iter().for_each(|&partition| commit.drop_old_chunks(&mut partitions[partition]));
    let mut unsaved: HashMap<u32, Vec<&Entry>> = HashMap::new();
    for entry in memory.window.since(journal.unsaved_from) {
        if entry.clock() >= partitions[entry.partition as usize].standing.kept_from {
            unsaved.entry(entry.partition).or_default().push(entry);
        }
    }
    let growing: Vec<usize> = dirty.iter().copied().filter(|&it| unsaved.contains_key(&(it as u32))).collect();
    let mut tails = take_short_tails(store, &settings.stream, partitions, &growing)?;
    for number in dirty {
        let partition = &mut partitions[number];
        let mut entries = tails.remove(&number).unwrap_or_default();
        for entry in unsaved.get(&(number as u32)).into_iter().flatten() {
            entries.push(entry.to_stored());
        }
        commit.put_entries(partition, &entries);
        commit.put_head(partition);
        commit.deletes.extend(ledger::stale_pages(store, settings, partition)?);
        partition.is_dirty = false;
    }
    journal.unsaved_from = commit.clock;
    // A page that is ahead of its head would have records dropped that the filter has never seen.
    for ((partition, number), page) in memory.pages.take_unsaved() {
        let partition = &partitions[partition];
        if partition.ledger.reaches(number, settings.reread_depth) {
            commit.puts.push(value::put(keys::of_ledger_page(&settings.stream, partition, number), &page));
        }
    }

    commit.puts.extend(commit.deletes.into_iter().map(|key| (key, None)));
    if commit.puts.is_empty() { Ok(()) } else { Ok(store.write(commit.puts)?) }
}

type StoredEntry = [[u8; 8]; 6];

/// Reads back each last chunk that is short, and takes it off its partition's list.
fn take_short_tails(
    store: &mut dyn Store,
    stream: &str,
    partitions: &mut [Partition],
    growing: &[usize],
) -> Result<HashMap<usize, Vec<StoredEntry>>, StateError> {
    let (mut tails, mut keys) = (Vec::new(), Vec::new());
    for &number in growing {
        let partition = &mut partitions[number];
        if let Some(tail) = partition.saved.chunks.pop_back_if(|tail| tail.entries < MIN_CHUNK_ENTRIES) {
            partition.saved.entries -= tail.entries;
            tails.push((number, tail.entries));
            keys.push(keys::of_window_chunk(stream, partition, tail.first));
        }
    }
    let mut values = if keys.is_empty() { Vec::new() } else { store.get(&keys)? }.into_iter();
    let read = |((number, count), key): ((usize, usize), &Vec<u8>)| {
        let stored = values.next().flatten().ok_or_else(|| StateError::damaged(key, "it is missing"))?;
        let Entries(bytes) = value::decode(key, &stored)?;
        let entries = bytes.as_chunks().0.as_chunks().0.get(..count);
        Ok((number, entries.ok_or_else(|| StateError::damaged(key, "it is too short"))?.to_vec()))
    };
    tails.into_iter().zip(&keys).map(read).collect()
}

struct Commit<'a> {
    settings: &'a Settings,
    clock: Clock,
    puts: Vec<Write>,
    /// These go last, when no head needs them any more.
    deletes: Vec<Vec<u8>>,
}

impl Commit<'_> {
    fn drop_old_chunks(&mut self, partition: &mut Partition) {
        let standing = &mut partition.standing;
        if self.settings.strategy == Strategy::Ordered {
            let oldest_mark = standing.sources.iter().map(|source| source.mark_since).min();
            standing.kept_from = standing.kept_from.max(oldest_mark.unwrap_or(0));
        }
        let kept_from = standing.kept_from;
        while let Some(chunk) = partition.saved.chunks.pop_front_if(|chunk| chunk.last < kept_from) {
            partition.saved.entries -= chunk.entries;
            self.deletes.push(keys::of_window_chunk(&self.settings.stream, partition, chunk.first));
        }
    }

    fn put_entries(&mut self, partition: &mut Partition, entries: &[StoredEntry]) {
        for entries in entries.chunks(MAX_CHUNK_ENTRIES) {
            let bytes = entries.as_flattened().as_flattened();
            let clock = |entry: Option<_>| entry.map_or(0, |entry| Entry::from_stored(entry, 0).clock());
            let chunk =
                Chunk { first: clock(bytes.first_chunk()), last: clock(bytes.last_chunk()), entries: entries.len() };
            self.puts.push(value::put(
                keys::of_window_chunk(&self.settings.stream, partition, chunk.first),
                &Entries(bytes),
            ));
            partition.saved.entries += chunk.entries;
            partition.saved.chunks.push_back(chunk);
        }
    }

    fn put_head(&mut self, partition: &mut Partition) {
        partition.saved.visits.resize(partition.standing.sources.len(), SavedVisit::default());
        let ends = partition.saved.chunks.front().zip(partition.saved.chunks.back());
        let head = Head {
            strategy: self.settings.strategy,
            window: self.settings.window,
            clock: self.clock,
            stored: ends.map_or(0..0, |(oldest, newest)| oldest.first..newest.last + 1),
            entries: partition.saved.entries as u32,
            visits: (0..partition.saved.visits.len()).map(|source| self.put_visit(partition, source)).collect(),
            standing: &partition.standing,
        };
        let sequel = Sequel { ledger: &partition.ledger, former_rows_before: partition.former_rows_before };
        let key = keys::of_partition(Space::Partition, &self.settings.stream, partition).into_vec();
        self.puts.push(value::put(key, &(head, sequel)));
    }

    /// Stores a visit's new whole chunks. Returns how many it has, and the tallies that are left over.
    fn put_visit(&mut self, partition: &mut Partition, source: usize) -> (usize, Vec<Tally>) {
        let (visit, mut saved) = (&partition.standing.sources[source].visit, partition.saved.visits[source]);
        let key = |serial, chunk| keys::of_visit_chunk(&self.settings.stream, partition, source, serial, chunk);
        if saved.serial != visit.serial {
            self.deletes.extend((0..saved.chunks).map(|chunk| key(saved.serial, chunk)));
            saved = SavedVisit { serial: visit.serial, chunks: 0 };
        }
        let unsaved: Vec<Tally> = visit.tallies_after(saved.chunks * TALLIES_PER_CHUNK).copied().collect();
        let (chunks, rest) = unsaved.as_chunks::<TALLIES_PER_CHUNK>();
        for chunk in chunks {
            self.puts.push(value::put(key(saved.serial, saved.chunks), &chunk.as_slice()));
            saved.chunks += 1;
        }
        partition.saved.visits[source] = saved;
        (saved.chunks, rest.to_vec())
    }
}
