//! A batch as two flat buffers, which cross the component's boundary in two copies.
//! `wit/dedup.wit` gives the layout.

use std::ops::Range;

use crate::read::record::{Headers, Record};

const WORDS_PER_RECORD: usize = 13;
const NO_PARTITION: u32 = u32::MAX;
const NO_NUMBER: i64 = i64::MIN;

/// A batch under construction.
///
/// ```
/// use floodmark::{packed::{self, Batch}, record::Record};
///
/// let record = Record { topic: "orders", offset: Some(7), value: b"{}", ..Record::default() };
/// let mut batch = Batch::default();
/// batch.push(&record);
/// assert_eq!(packed::records(batch.data(), batch.index()).collect::<Vec<_>>(), [Ok(record)]);
/// ```
#[derive(Debug, Clone, Default)]
pub struct Batch {
    pub(crate) data: Vec<u8>,
    index: Vec<u32>,
    last_topic: Range<usize>,
}

/// A record whose parts already lie in a batch's data.
#[derive(Debug, Clone, Default)]
pub(crate) struct Slot {
    pub topic: Range<usize>,
    pub key: Range<usize>,
    pub value: Range<usize>,
    pub headers: Range<usize>,
    pub partition: Option<u32>,
    pub offset: Option<i64>,
    pub timestamp_ms: Option<i64>,
}

/// Says which record of a packed batch cannot be taken out of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("record {0} of the packed batch is cut short, points outside the data, or has a topic that is not UTF-8")]
pub struct Malformed(pub usize);

impl Batch {
    /// Takes a batch that was packed elsewhere. Whoever reads its records checks it.
    pub fn from_parts(data: Vec<u8>, index: Vec<u32>) -> Self {
        Self { data, index, last_topic: 0..0 }
    }

    /// Adds a copy of `record`.
    pub fn push(&mut self, record: &Record<'_>) {
        if self.data.get(self.last_topic.clone()) != Some(record.topic.as_bytes()) {
            self.last_topic = self.append(record.topic.as_bytes());
        }
        let slot = Slot {
            topic: self.last_topic.clone(),
            key: self.append(record.key),
            value: self.append(record.value),
            headers: self.append(record.headers.0),
            partition: record.partition,
            offset: record.offset,
            timestamp_ms: record.timestamp_ms,
        };
        self.push_slot(&slot);
    }

    /// Returns the bytes of all the records.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Returns the words that say where each record lies in the data.
    pub fn index(&self) -> &[u32] {
        &self.index
    }

    /// Returns the number of records.
    pub fn len(&self) -> usize {
        self.index.len() / WORDS_PER_RECORD
    }

    /// Says whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// Returns one record.
    pub fn get(&self, number: usize) -> Option<Record<'_>> {
        records(&self.data, self.index.get(number * WORDS_PER_RECORD..)?).next()?.ok()
    }

    /// Removes the records, and keeps the memory.
    pub fn clear(&mut self) {
        self.data.clear();
        self.index.clear();
        self.last_topic = 0..0;
    }

    /// Exchanges the bytes that the index points into.
    pub fn swap_data(&mut self, data: &mut Vec<u8>) {
        std::mem::swap(&mut self.data, data);
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> Range<usize> {
        self.data.extend_from_slice(bytes);
        self.data.len() - bytes.len()..self.data.len()
    }

    #[inline(always)]
    pub(crate) fn push_slot(&mut self, slot: &Slot) {
        let span = |range: &Range<usize>| [range.start as u32, range.len() as u32];
        let halves = |number: Option<i64>| [0, 32].map(|shift| (number.unwrap_or(NO_NUMBER) >> shift) as u32);
        let pairs = [
            span(&slot.topic),
            span(&slot.key),
            span(&slot.value),
            span(&slot.headers),
            halves(slot.offset),
            halves(slot.timestamp_ms),
        ];
        let mut words = [slot.partition.unwrap_or(NO_PARTITION); WORDS_PER_RECORD];
        words[..WORDS_PER_RECORD - 1].copy_from_slice(pairs.as_flattened());
        self.index.extend_from_slice(&words);
    }
}

/// Takes the records out of a packed batch, without copying them.
pub fn records<'a>(data: &'a [u8], index: &'a [u32]) -> impl Iterator<Item = Result<Record<'a>, Malformed>> {
    let mut topic = ([0, 0], "");
    let mut unpack = move |words: &[u32]| {
        let words: &[u32; WORDS_PER_RECORD] = words.try_into().ok()?;
        let span = |at: usize| data.get(words[at] as usize..)?.get(..words[at + 1] as usize);
        let number =
            |at: usize| Some(i64::from(words[at + 1]) << 32 | i64::from(words[at])).filter(|&n| n != NO_NUMBER);
        if topic.0 != [words[0], words[1]] {
            topic = ([words[0], words[1]], str::from_utf8(span(0)?).ok()?);
        }
        Some(Record {
            topic: topic.1,
            key: span(2)?,
            value: span(4)?,
            headers: Headers(span(6)?),
            offset: number(8),
            timestamp_ms: number(10),
            partition: Some(words[12]).filter(|&partition| partition != NO_PARTITION),
        })
    };
    index.chunks(WORDS_PER_RECORD).enumerate().map(move |(number, words)| unpack(words).ok_or(Malformed(number)))
}

/// As [`records`], but gives none of the records if one is malformed.
pub fn all_records<'a>(data: &'a [u8], index: &'a [u32]) -> Result<Vec<Record<'a>>, Malformed> {
    // `collect` would not know the length, and a vector that grows is copied.
    let mut all = Vec::with_capacity(index.len() / WORDS_PER_RECORD);
    records(data, index).try_for_each(|record| record.map(|record| all.push(record)))?;
    Ok(all)
}
