//! A digest of each record that has been judged, by its offset. It proves that a reader has gone back over the same log.

use std::collections::VecDeque;

use hashbrown::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::backfill::Backfill;
use crate::dedup::rules::Clock;
use crate::read::json::has_at;
use crate::record::Record;

const PAGE_BITS: u32 = u8::BITS;
const MAX_KEPT_HEADER_BYTES: usize = 1 << 10;

/// Stands for all the bytes of a record. It is compared only with the one digest at its offset, and the first that
/// differs ends the comparing, so 32 bits are as safe here as in the broker's own checksum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Digest(pub [u8; 4]);

/// Makes digests. One run of a connector gives all its records the same headers, so their hash is kept.
#[derive(Debug, Default)]
pub struct Digester {
    last_headers: Option<(Vec<u8>, u64)>,
}

impl Digester {
    pub fn digest(&mut self, record: &Record<'_>, seed: u64) -> Digest {
        let headers = record.headers.0;
        let of_headers = match &mut self.last_headers {
            Some((last, hash)) if last.len() == headers.len() && has_at(last, 0, headers) => *hash,
            _ if headers.len() > MAX_KEPT_HEADER_BYTES => xxh3_64(headers),
            last => {
                let (text, hash) = last.get_or_insert_default();
                headers.clone_into(text);
                *hash = xxh3_64(headers);
                *hash
            }
        };
        let seed = seed ^ record.timestamp_ms.unwrap_or(0).cast_unsigned();
        // Unseeded, xxh3 need not derive a secret for each long part.
        let parts = [xxh3_64(record.key), xxh3_64(record.value), of_headers].map(u64::to_le_bytes);
        Digest((xxh3_64_with_seed(parts.as_flattened(), seed) as u32).to_le_bytes())
    }
}

/// The digests of up to 256 neighbouring offsets, in order, each after its offset's last byte.
#[derive(Debug, Clone, Default)]
pub struct Page(pub Vec<(u8, Digest)>);

impl Page {
    /// Returns the number of the page that holds `offset`.
    pub fn number_of(offset: i64) -> i64 {
        offset >> PAGE_BITS
    }

    pub fn get(&self, offset: i64) -> Option<Digest> {
        self.find(offset).ok().map(|found| self.0[found].1)
    }

    pub fn insert(&mut self, offset: i64, digest: Digest) {
        match self.find(offset) {
            Ok(found) => self.0[found].1 = digest,
            Err(place) => self.0.insert(place, (offset as u8, digest)),
        }
    }

    /// Adds an offset above all that it holds.
    pub fn push(&mut self, offset: i64, digest: Digest) {
        self.0.push((offset as u8, digest));
    }

    /// Keeps what lies below `offset`.
    pub fn truncate(&mut self, offset: i64) {
        self.0.truncate(self.0.partition_point(|line| line.0 < offset as u8));
    }

    fn find(&self, offset: i64) -> Result<usize, usize> {
        self.0.binary_search_by_key(&(offset as u8), |line| line.0)
    }
}

/// What a partition's head holds of its ledger.
#[derive(Debug, Default)]
pub struct Ledger {
    /// The highest offset judged in the present log.
    pub top: Option<i64>,
    /// The page that holds the top.
    pub open_page: Page,
    /// The offsets have been seen to rise. Some hand-made dumps give every record the same one.
    pub has_risen: bool,
    /// Every record from offset 0 on has come, in order.
    pub is_from_start: bool,
    /// Records up to this offset may have been judged before the partition had a ledger.
    pub unlisted_to: Option<i64>,
    pub backfill: Backfill,
    /// The top has fallen since the last commit.
    pub has_fallen: bool,
    /// The offset of the last record that has come since the state was loaded.
    pub last_read: Option<i64>,
}

impl Ledger {
    /// Starts the ledger of a partition that has got as far as `last_offset` without one.
    pub fn after(last_offset: Option<i64>) -> Self {
        let top = last_offset.filter(|&offset| offset >= 0);
        Self { top, unlisted_to: top, has_risen: top > Some(0), ..Self::default() }
    }

    /// Lists an offset above the top. Returns the page that this closes, with its number, if one is to be kept.
    #[inline(always)]
    pub fn rise_to(&mut self, offset: i64, digest: Option<Digest>) -> Option<(i64, Page)> {
        let old_top = self.top.replace(offset);
        self.has_risen = old_top.is_some();
        let closed = old_top.map(Page::number_of).filter(|&number| number != Page::number_of(offset));
        let closed = closed.map(|number| (number, std::mem::take(&mut self.open_page)));
        self.open_page.push(offset, digest?);
        closed
    }

    /// The topic was made anew, or the broker has lost the log's end. `page` is the one that holds `offset`.
    #[cold]
    pub fn fall_to(&mut self, offset: i64, digest: Option<Digest>, mut page: Page) {
        page.truncate(offset);
        digest.inspect(|&digest| page.push(offset, digest));
        (self.top, self.open_page, self.has_risen, self.has_fallen) = (Some(offset), page, false, true);
        self.unlisted_to = self.unlisted_to.min(Some(offset - 1));
        self.backfill.settle(offset..=i64::MAX);
    }

    pub fn is_open_at(&self, offset: i64) -> bool {
        self.top.map(Page::number_of) == Some(Page::number_of(offset))
    }

    /// Says whether a page lies below the open one, and within `depth` offsets of the top.
    pub fn reaches(&self, page: i64, depth: u32) -> bool {
        self.top.is_some_and(|top| {
            (Page::number_of(top.saturating_sub(depth.into()))..Page::number_of(top)).contains(&page)
        })
    }

    /// Records have passed unnoted, at any offset.
    pub fn owe_everything(&mut self, now: Clock) {
        self.is_from_start = false;
        self.backfill.reopen(-1, self.top.unwrap_or(-1), now, true);
    }
}

/// A partition's number in the filter, and a page's number in that partition.
pub type PageId = (usize, i64);

/// The pages below each partition's open one that are in memory.
#[derive(Debug, Default)]
pub struct Pages {
    unsaved: HashMap<PageId, Page>,
    /// The unsaved pages, oldest first.
    order: VecDeque<PageId>,
    /// For each partition that is being read again, the last page that the store gave.
    fetched: HashMap<usize, (i64, Page)>,
}

impl Pages {
    /// A host that never commits must not run out of memory. This many hold a million offsets.
    const MAX_UNSAVED: usize = 4096;

    pub fn get_or_fetch<E>(&mut self, id: PageId, fetch: impl FnOnce() -> Result<Page, E>) -> Result<&Page, E> {
        if let Some(page) = self.unsaved.get(&id) {
            return Ok(page);
        }
        if self.fetched.get(&id.0).is_none_or(|(number, _)| *number != id.1) {
            self.fetched.insert(id.0, (id.1, fetch()?));
        }
        Ok(&self.fetched[&id.0].1)
    }

    /// Keeps a page for the next commit.
    pub fn put(&mut self, id: PageId, page: Page, window: u32) {
        self.fetched.remove(&id.0);
        if self.unsaved.insert(id, page).is_none() {
            self.order.push_back(id);
        }
        if self.order.len() > Self::MAX_UNSAVED.max(window as usize >> PAGE_BITS) {
            self.order.pop_front().map(|oldest| self.unsaved.remove(&oldest));
        }
    }

    pub fn take_unsaved(&mut self) -> impl Iterator<Item = (PageId, Page)> {
        self.order.drain(..).filter_map(|id| self.unsaved.remove_entry(&id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Headers;

    #[test]
    fn each_part_of_a_record_counts_for_its_digest() {
        let record = Record { key: b"k", value: b"v", ..Record::default() };
        let others = [
            Record { key: b"v", value: b"k", ..record },
            Record { key: b"kv", value: b"", ..record },
            Record { headers: Headers(b"h"), ..record },
            Record { timestamp_ms: Some(1), ..record },
        ];
        let mut digester = Digester::default();
        let first = digester.digest(&record, 7);
        assert!(others.iter().all(|other| digester.digest(other, 7) != first && digester.digest(&record, 7) == first));
    }

    #[test]
    fn a_partition_without_a_ledger_has_reached_its_last_real_offset() {
        let reached = [-3, 0, 5].map(|it| Ledger::after(Some(it))).map(|it| (it.top, it.unlisted_to, it.has_risen));
        assert_eq!(reached, [(None, None, false), (Some(0), Some(0), false), (Some(5), Some(5), true)]);
    }

    #[test]
    fn pages_that_are_never_committed_give_way_oldest_first() {
        let mut pages = Pages::default();
        (0..=Pages::MAX_UNSAVED as i64).for_each(|number| pages.put((0, number), Page::default(), 1));
        assert_eq!([0, 1].map(|number| pages.get_or_fetch((0, number), || Err(())).is_ok()), [false, true]);
    }
}
