//! Rebuilds a filter's memory from its last commit.

use hashbrown::HashMap;

use super::{Chunk, Entries, Head, Journal, SavedVisit, inspect, keys, shrink};
use crate::dedup::memory::{Archive, Clock, Entry, Pages, Partition, Partitions, Tally, Window};
use crate::dedup::rules::Memory;
use crate::dedup::{Error, Settings, Strategy};
use crate::store::{self, Space, StateError, Store, value};

/// Chunks are read a few at a time, so that loading takes little more memory than the window.
const PAGE_SIZE: u32 = 32;

pub fn load(store: &mut dyn Store, settings: &Settings) -> Result<(Memory, Journal), Error> {
    let mut partitions = Partitions::new(settings);
    let (mut heads, mut archive) = (Vec::new(), Archive::default());
    for (topic, number, head, sequel) in inspect::heads(store, &settings.stream)? {
        if !settings.strategy.can_follow(&head.strategy) {
            return Err(conflict(&head.strategy, &settings.strategy));
        }
        let Head { strategy, window, clock, stored, entries, visits, mut standing } = head;
        standing.remembered = 0;
        let has_archive = standing.sources.iter().any(|source| source.archived.is_some());
        let has_former_entries = standing.kept_from < sequel.former_rows_before || has_archive;
        archive.is_used |= has_archive;
        let added = partitions.add(&topic, number, standing);
        let partition = &mut partitions.all[added];
        partition.naming.has_former_rows = sequel.former_rows_before > 0 && has_former_entries;
        (partition.ledger, partition.former_rows_before) = (sequel.ledger, sequel.former_rows_before);
        heads.push(Head { strategy, window, clock, stored, entries, visits, standing: () });
    }
    // An unfinished commit may have archived entries, whose clocks must not be given out again.
    let key = keys::of_unfinished_commit(&settings.stream);
    let unfinished = store.get(std::slice::from_ref(&key))?.pop().flatten();
    let unfinished_at: Option<Clock> = unfinished.map(|stored| value::decode(&key, &stored)).transpose()?;
    let clock = heads.iter().map(|head| head.clock).chain(unfinished_at).max().unwrap_or(1);
    partitions.loaded_at = clock;

    let size = if settings.strategy == Strategy::None { 1 } else { settings.window as usize };
    let mut loader = Loader { stream: &settings.stream, size, partitions, heads, leftovers: Vec::new() };
    let mut entries = Window::reserve(size)?;
    loader.load_entries(store, &mut entries)?;
    loader.load_visits(store)?;
    let Loader { partitions, leftovers, .. } = loader;
    let fits = partitions.all.iter().map(|it| it.standing.remembered as usize).sum::<usize>() <= size;
    entries.truncate(if fits { size } else { 0 });
    entries.sort_unstable_by_key(Entry::clock);

    let sources = partitions.all.iter().flat_map(|partition| &partition.standing.sources);
    let visit_weight = sources.map(|source| source.visit.weight()).sum();
    let mut memory = Memory {
        window: Window::new(entries, size, clock),
        archive,
        partitions,
        pages: Pages::default(),
        visit_weight,
    };
    if !fits {
        shrink::refill_window(store, settings, &mut memory)?;
    }

    let is_unfinished = unfinished_at.is_some();
    for partition in (0..memory.partitions.all.len()).filter(|_| is_unfinished) {
        let partition = memory.partitions.touch(partition);
        partition.standing.doubt_everything(clock);
        partition.ledger.owe_everything(clock);
    }
    Ok((memory, Journal { unsaved_from: clock, leftovers, is_unfinished }))
}

fn conflict(stored: &Strategy, wanted: &Strategy) -> Error {
    let (stored, wanted) = (stored.name(), wanted.name());
    Error::Conflict(format!(
        "the state was written under the strategy {stored}, and is not safe to use under {wanted}; \
         keep to {stored}, reset its topics, or start a new state"
    ))
}

struct Loader<'a> {
    stream: &'a str,
    /// The most entries that the window holds.
    size: usize,
    partitions: Partitions,
    heads: Vec<Head<()>>,
    leftovers: Vec<Vec<u8>>,
}

impl Loader<'_> {
    fn load_entries(&mut self, store: &mut dyn Store, entries: &mut Vec<Entry>) -> Result<(), StateError> {
        store::for_each_page(store, &keys::of_stream(Space::Window, self.stream).into_vec(), PAGE_SIZE, |_, page| {
            page.into_iter().try_for_each(|(key, stored)| self.load_chunk(key, &stored, entries))
        })?;
        match self.partitions.all.iter().zip(&self.heads).find(|(it, head)| it.saved.entries != head.entries as usize) {
            Some((partition, _)) => Err(self.incomplete(partition)),
            None => Ok(()),
        }
    }

    fn load_chunk(&mut self, key: Vec<u8>, stored: &[u8], entries: &mut Vec<Entry>) -> Result<(), StateError> {
        let Entries(bytes) = value::decode(&key, stored)?;
        let Some(number) = keys::partition_of_key(&key).and_then(|(topic, number)| self.partitions.find(topic, number))
        else {
            self.leftovers.push(key);
            return Ok(());
        };
        let (partition, head) = (&mut self.partitions.all[number], &self.heads[number]);
        let mut chunk: Option<Chunk> = None;
        for entry in bytes.as_chunks().0.iter().map(|bytes| Entry::from_stored(bytes, number)) {
            let clock: Clock = entry.clock();
            if !head.stored.contains(&clock) {
                break;
            }
            if entry.source() >= partition.standing.sources.len() {
                return Err(StateError::damaged(&key, "it names a source that its partition does not have"));
            }
            let chunk = chunk.get_or_insert(Chunk { first: clock, last: clock, entries: 0 });
            (chunk.last, chunk.entries) = (clock, chunk.entries + 1);
            if clock >= partition.standing.kept_from {
                partition.standing.remembered += 1;
                entries.extend((entries.len() < self.size).then_some(entry));
            }
        }
        match chunk {
            Some(chunk) => {
                partition.saved.entries += chunk.entries;
                partition.saved.chunks.push_back(chunk);
            }
            None => self.leftovers.push(key),
        }
        Ok(())
    }

    fn load_visits(&mut self, store: &mut dyn Store) -> Result<(), StateError> {
        let mut chunks: HashMap<Vec<u8>, Vec<Tally>> = HashMap::new();
        store::for_each_page(store, &keys::of_stream(Space::Visit, self.stream).into_vec(), PAGE_SIZE, |_, page| {
            page.into_iter()
                .try_for_each(|(key, stored)| value::decode(&key, &stored).map(|it| _ = chunks.insert(key, it)))
        })?;
        for number in 0..self.heads.len() {
            let visits = std::mem::take(&mut self.heads[number].visits);
            if visits.len() != self.partitions.all[number].standing.sources.len() {
                return Err(self.incomplete(&self.partitions.all[number]));
            }
            for (source, (chunk_count, rest)) in visits.into_iter().enumerate() {
                let serial = self.partitions.all[number].standing.sources[source].visit.serial;
                for chunk in 0..chunk_count {
                    let partition = &self.partitions.all[number];
                    let key = keys::of_visit_chunk(self.stream, partition, source, serial, chunk);
                    let tallies = chunks.remove(&key).ok_or_else(|| self.incomplete(partition))?;
                    self.partitions.all[number].standing.sources[source].visit.restore(tallies);
                }
                let partition = &mut self.partitions.all[number];
                partition.standing.sources[source].visit.restore(rest);
                partition.saved.visits.push(SavedVisit { serial, chunks: chunk_count });
            }
        }
        self.leftovers.extend(chunks.into_keys());
        Ok(())
    }

    fn incomplete(&self, partition: &Partition) -> StateError {
        let key = keys::of_partition(Space::Partition, self.stream, partition).into_vec();
        StateError::damaged(&key, "some of the chunks that it lists are missing")
    }
}
