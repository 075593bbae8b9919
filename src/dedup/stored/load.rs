//! Rebuilds a filter's memory from its last commit.

use hashbrown::HashMap;

use super::frozen::Frozen;
use super::inspect::{self, Listing, LoadedHead};
use super::journal::{Chunk, Journal, Saved, SavedVisit};
use super::shelf::{self, Shelf};
use super::{history, keys, shrink, v1, v3};
use crate::dedup::history::by_partition::{Entry, Memory, Partition, Partitions, Past, Window};
use crate::dedup::rules::Clock;
use crate::dedup::{Error, Settings, Strategy};
use crate::store::{self, Space, StateError, Store, value};

/// Chunks are read a few at a time, so that loading takes little more memory than the window.
const PAGE_SIZE: u32 = 32;

pub fn load(store: &mut dyn Store, settings: &Settings) -> Result<(Memory, Journal), Error> {
    let size = if settings.strategy == Strategy::None { 1 } else { settings.window as usize };
    let (partitions, past) = (Partitions::new(settings), Past::new(settings));
    let (listings, histories, journal) = Default::default();
    let mut loader = Loader { stream: &settings.stream, size, partitions, past, listings, histories, journal };
    for head in inspect::heads(store, &settings.stream)? {
        if !settings.strategy.can_follow(&head.strategy) {
            return Err(conflict(&head.strategy, &settings.strategy));
        }
        loader.add_partition(head);
    }
    // An unfinished commit may have archived entries, whose clocks must not be given out again.
    let key = keys::of_unfinished_commit(&settings.stream);
    let unfinished_at: Option<Clock> = shelf::get(store, &key)?.map(|it| value::decode(&key, &it)).transpose()?;
    let clock = loader.listings.iter().map(|listing| listing.clock).chain(unfinished_at).max().unwrap_or(1);

    let mut entries = Window::reserve(size)?;
    loader.load_entries(store, &mut entries)?;
    loader.load_visits(store)?;
    let Loader { mut partitions, mut past, mut journal, histories, .. } = loader;
    (partitions.loaded_at, journal.unsaved_from, journal.is_unfinished) = (clock, clock, unfinished_at.is_some());
    history::load(store, &settings.stream, &histories, (&mut past, &mut partitions, &mut journal))?;
    for (number, (partition, saved)) in partitions.all.iter_mut().zip(&journal.saved).enumerate() {
        let (state, doubts) = (&partition.state, &past.share(number).doubts.by_row);
        let oldest_row = doubts.values().map(|doubted| doubted.clock).fold(state.kept_from, Clock::min);
        let has_archive = state.sources.iter().any(|source| source.archived.is_some());
        let before = saved.former_rows_before;
        partition.naming.has_former_rows = before > 0 && (oldest_row < before || has_archive);
    }
    let fits = partitions.all.iter().map(|it| it.state.remembered as usize).sum::<usize>() <= size;
    entries.truncate(if fits { size } else { 0 });
    entries.sort_unstable_by_key(Entry::clock);
    let mut memory = Memory::new(Window::new(entries, size, clock), partitions, past, settings);
    let shelf = &mut Shelf { store, settings, journal: &mut journal };
    if !memory.past.is_on() {
        memory.past.clear(shelf, &mut memory.partitions);
    }
    if !fits {
        shrink::refill_window(shelf, &mut memory)?;
    }

    for partition in (0..memory.partitions.all.len()).filter(|_| journal.is_unfinished) {
        let partition = memory.partitions.touch(partition);
        partition.state.doubt_everything(clock);
        partition.ledger.owe_everything(clock);
    }
    Ok((memory, journal))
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
    past: Past,
    listings: Vec<Listing>,
    histories: Vec<v3::History>,
    journal: Journal,
}

impl Loader<'_> {
    fn add_partition(&mut self, head: LoadedHead) {
        let LoadedHead { topic, number, mut state, ledger, former_rows_before, identity, listing, history, .. } = head;
        state.remembered = 0;
        let added = self.partitions.add(&topic, number, state);
        self.partitions.all[added].ledger = ledger;
        self.histories.push(history);
        self.journal.saved.push(Saved { former_rows_before, ..Saved::default() });
        let identity = identity.filter(|identity| !self.journal.identities.contains(identity));
        self.journal.identities.extend(identity);
        self.listings.push(listing);
    }

    fn load_entries(&mut self, store: &mut dyn Store, entries: &mut Vec<Entry>) -> Result<(), StateError> {
        store::for_each_page(store, &keys::of_stream(Space::Window, self.stream).into_vec(), PAGE_SIZE, |_, page| {
            page.into_iter().try_for_each(|(key, stored)| self.load_chunk(key, &stored, entries))
        })?;
        let mut counts = self.journal.saved.iter().zip(&self.listings);
        let lacking = counts.position(|(saved, listing)| saved.entries != listing.entries as usize);
        lacking.map_or(Ok(()), |number| Err(incomplete(self.stream, &self.partitions.all[number])))
    }

    fn load_chunk(&mut self, key: Vec<u8>, stored: &[u8], entries: &mut Vec<Entry>) -> Result<(), StateError> {
        let (bytes, addresses) = v3::decode_window_chunk(&key, stored)?;
        let Some(number) = keys::partition_of_key(&key).and_then(|(topic, number)| self.partitions.find(topic, number))
        else {
            self.journal.leftovers.push(key);
            return Ok(());
        };
        let (state, listed) = (&mut self.partitions.all[number].state, &self.listings[number].stored);
        let (share, open_from) = (self.past.share(number), self.histories[number].open_from);
        share
            .addresses
            .extend(addresses.into_iter().filter(|(clock, _)| *clock >= open_from && listed.contains(clock)));
        let mut chunk: Option<Chunk> = None;
        let thawed = bytes.entries().iter().map(|entry| v1::thaw_entry(entry, number));
        for entry in thawed.take_while(|entry| listed.contains(&entry.clock())) {
            if entry.source() >= state.sources.len() {
                return Err(StateError::damaged(&key, "it names a source that its partition does not have"));
            }
            let chunk = chunk.get_or_insert(Chunk { first: entry.clock(), last: 0, entries: 0 });
            (chunk.last, chunk.entries) = (entry.clock(), chunk.entries + 1);
            if entry.clock() >= state.kept_from {
                state.remembered += 1;
                entries.extend((entries.len() < self.size).then_some(entry));
            } else if entry.clock() >= open_from && entry.can_prove_later() && share.address_of(&entry) > 0 {
                share.open.push(entry);
            }
        }
        match chunk {
            Some(chunk) => {
                self.journal.saved[number].entries += chunk.entries;
                self.journal.saved[number].chunks.push_back(chunk);
            }
            None => self.journal.leftovers.push(key),
        }
        Ok(())
    }

    fn load_visits(&mut self, store: &mut dyn Store) -> Result<(), StateError> {
        let mut chunks: HashMap<Vec<u8>, Vec<v1::Tally>> = HashMap::new();
        store::for_each_page(store, &keys::of_stream(Space::Visit, self.stream).into_vec(), PAGE_SIZE, |_, page| {
            page.into_iter()
                .try_for_each(|(key, stored)| value::decode(&key, &stored).map(|it| _ = chunks.insert(key, it)))
        })?;
        for (number, listing) in self.listings.drain(..).enumerate() {
            let partition = &mut self.partitions.all[number];
            if listing.visits.len() != partition.state.sources.len() {
                return Err(incomplete(self.stream, partition));
            }
            for (source, (chunk_count, rest)) in listing.visits.into_iter().enumerate() {
                let serial = partition.state.sources[source].visit.serial;
                let take = |chunk| chunks.remove(&keys::of_visit_chunk(self.stream, partition, source, serial, chunk));
                let whole: Option<Vec<_>> = (0..chunk_count).map(take).collect();
                for tally in whole.ok_or_else(|| incomplete(self.stream, partition))?.into_iter().flatten().chain(rest)
                {
                    partition.state.sources[source].visit.tallies.push(tally.thaw());
                }
                self.journal.saved[number].visits.push(SavedVisit { serial, chunks: chunk_count });
            }
        }
        self.journal.leftovers.extend(chunks.into_keys());
        Ok(())
    }
}

fn incomplete(stream: &str, partition: &Partition) -> StateError {
    let key = keys::of_partition(Space::Partition, stream, partition).into_vec();
    StateError::damaged(&key, "some of the chunks that it lists are missing")
}
