//! One partition's share of the history.

use std::collections::VecDeque;

use super::chunk::{Chunk, Sealed, Summary};
use super::doubts::Doubts;
use super::spans::{Span, Spans};
use crate::change::Fingerprint;
use crate::dedup::history::by_partition::entry::Entry;
use crate::dedup::rules::Clock;
use crate::store::StateError;

#[derive(Debug, Default)]
pub struct Share {
    /// Oldest first.
    pub sealed: VecDeque<Sealed>,
    pub sealed_entries: u64,
    /// Its entries stay in the window's stored chunks until it is sealed.
    pub open: Chunk,
    /// The highest address that has ever been kept, in any source.
    pub highest: Option<u64>,
    /// The chunk of the last change that was found. A replay is in order, so the next is there or just after.
    pub found_in: Clock,
    /// The address of each unsealed entry whose `highest` is another, by its clock.
    pub addresses: VecDeque<(Clock, u64)>,
    pub doubts: Doubts,
    pub has_unsaved_homes: bool,
    /// By the source's number.
    spans: Vec<Spans>,
    fetched: Fetched,
}

pub struct Wanted {
    pub name: Fingerprint,
    pub source: usize,
    pub address: u64,
    /// No change has passed again since then.
    pub last_doubt_at: Clock,
    pub most_chunks: usize,
}

/// Reads the chunk of this name from the store.
type Fetch<'a> = &'a mut dyn FnMut(Clock) -> Result<Vec<Entry>, StateError>;

/// The sealed chunks that are in memory, each after its name, in the order of their coming.
#[derive(Debug, Default)]
struct Fetched(Vec<(Clock, Chunk)>);

impl Share {
    /// Returns the address of the change that made an unsealed entry.
    #[inline(always)]
    pub fn address_of(&self, entry: &Entry) -> u64 {
        let found = self.addresses.binary_search_by_key(&entry.clock(), |&(clock, _)| clock);
        found.map_or(entry.highest, |found| self.addresses[found].1)
    }

    /// Returns the clock of the oldest entry that is not sealed, given that of the window's oldest.
    pub fn open_from(&self, kept_from: Clock) -> Clock {
        self.open.entries().first().map_or(kept_from, Entry::clock)
    }

    /// Frees the addresses that no entry needs any more.
    #[inline(always)]
    pub fn drop_old_addresses(&mut self, kept_from: Clock) {
        while self.addresses.front().is_some_and(|&(clock, _)| clock < self.open_from(kept_from)) {
            self.addresses.pop_front();
        }
    }

    /// Returns the number of entries in the open chunk.
    #[inline(always)]
    pub(super) fn push(&mut self, entry: Entry, address: u64) -> usize {
        self.highest = self.highest.max(Some(address));
        self.open.push(entry);
        self.open.entries().len()
    }

    /// Describes the open chunk, which is not empty.
    pub(super) fn summarise(&self) -> Summary {
        let (entries, mut spans) = (self.open.entries(), Vec::<(usize, Span)>::new());
        for entry in entries {
            let address = self.address_of(entry);
            let own = Span { lowest: address, highest: address, has_doubt: entry.doubt().exists() };
            match spans.iter_mut().find(|(source, _)| *source == entry.source()) {
                Some((_, span)) => *span = span.merged(own),
                None => spans.push((entry.source(), own)),
            }
        }
        let (first, last) = (entries[0].clock(), entries[entries.len() - 1].clock());
        Summary { sealed: Sealed { first, last, entries: entries.len() as u32 }, spans }
    }

    pub(super) fn add(&mut self, Summary { sealed, spans }: &Summary) {
        for &(source, span) in spans {
            self.spans.resize_with(self.spans.len().max(source + 1), Spans::default);
            self.spans[source].push(sealed.first, span);
        }
        self.sealed.push_back(*sealed);
        self.sealed_entries += u64::from(sealed.entries);
    }

    /// Returns the chunk that is the oldest afterwards.
    pub(super) fn forget_oldest(&mut self) -> Option<Sealed> {
        let oldest = self.sealed.pop_front()?;
        self.sealed_entries -= u64::from(oldest.entries);
        self.spans.iter_mut().for_each(|spans| spans.forget(oldest.first));
        self.sealed.front().copied()
    }

    /// Giving up lets a repeat pass, in doubt. Finding an earlier pass than the last can only add doubt.
    pub(super) fn find(&mut self, wanted: &Wanted, fetch: Fetch<'_>) -> Result<Option<Entry>, StateError> {
        let (found, spans) = (self.open.find(wanted.name), self.spans.get(wanted.source));
        let Some(spans) = spans.filter(|_| found.is_none()) else { return Ok(found) };
        // The oldest chunk that covers an address was written when the log stood there. Later ones hold stragglers.
        let near = spans.covering(wanted.address, self.found_in, false).take(2);
        let oldest = std::iter::once_with(|| spans.covering(wanted.address, 0, false)).flatten();
        let Some((chunk, first)) = self.fetched.search(near.chain(oldest.take(wanted.most_chunks)), wanted, fetch)?
        else {
            return Ok(None);
        };
        if std::mem::replace(&mut self.found_in, chunk) != chunk {
            self.fetched.0.retain(|&(name, _)| name >= chunk);
        }
        if first.clock() >= wanted.last_doubt_at {
            return Ok(Some(first));
        }
        let later = spans.covering(wanted.address, chunk + 1, true).rev().take(wanted.most_chunks);
        Ok(Some(self.fetched.search(later, wanted, fetch)?.map_or(first, |(_, again)| again)))
    }
}

impl Fetched {
    /// Returns the first of `chunks` that has the change, and its entry there.
    fn search(
        &mut self,
        chunks: impl Iterator<Item = Clock>,
        wanted: &Wanted,
        fetch: Fetch<'_>,
    ) -> Result<Option<(Clock, Entry)>, StateError> {
        for chunk in chunks {
            let place = match self.0.iter().position(|&(name, _)| name == chunk) {
                Some(place) => place,
                None => {
                    // All that one look-up can try fit, so that the next need not read them again.
                    self.0.drain(..self.0.len().saturating_sub(2 * wanted.most_chunks + 1));
                    self.0.push((chunk, Chunk::new(fetch(chunk)?)));
                    self.0.len() - 1
                }
            };
            if let Some(entry) = self.0[place].1.find(wanted.name) {
                return Ok(Some((chunk, entry)));
            }
        }
        Ok(None)
    }
}
