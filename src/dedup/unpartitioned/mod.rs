//! A filter for a host that names no partition, replays what it has delivered, and has little memory: Redpanda.
//!
//! It goes by key. A key lives in one partition, so among one key's records the offsets give an order. Each record
//! is judged against the entries that its key made at *earlier* offsets. What it made at this offset or later may
//! never have been written, and counts for nothing: that is all it takes to be safe when the broker replays.

mod census;
mod change;
mod entry;
mod history;
mod identified;
mod runs;
mod sources;
mod stretch;
mod trail;
mod truncate;

use self::census::Census;
use self::history::History;
use self::sources::Sources;
use self::stretch::Stretch;
use self::truncate::Truncate;
use super::{Error, Notice, Reason, Settings, Strategy};
use crate::avro::Schemas;
use crate::change::{Event, HashKey, Naming, Operation, Reader, Reading, RowId};
use crate::record::Record;

/// A record's place in its partition.
type Offset = u64;

/// On a topic of one partition, all the records without a key are counted as this one row.
const KEYLESS: RowId = RowId::MAX;

/// Takes the repeats out of one topic, whose partitions come mixed, a batch at a time.
///
/// ```
/// use floodmark::dedup::{Settings, unpartitioned::Filter};
/// use floodmark::record::Record;
///
/// let mut settings = Settings::default();
/// settings.window = 100;
/// let mut filter = Filter::new(&settings, false)?;
/// let mut passes = |offset, lsn| {
///     let value = format!(r#"{{"source":{{"connector":"postgresql","lsn":{lsn}}},"op":"u"}}"#);
///     filter.begin_batch(offset..=offset);
///     filter.judge(&Record { offset: Some(offset), key: b"1", value: value.as_bytes(), ..Record::default() }).passes()
/// };
/// assert!(passes(0, 7) && passes(1, 8));
/// assert!(passes(1, 8), "the broker replays");
/// assert!(!passes(2, 7), "the source repeats");
/// # Ok::<(), floodmark::dedup::Error>(())
/// ```
#[derive(Debug)]
pub struct Filter {
    strategy: Strategy,
    keys_not_unique: bool,
    has_one_partition: bool,
    naming: Naming,
    reader: Reader,
    history: History,
    stretch: Option<Stretch>,
    sources: Sources,
    truncates: Vec<Truncate>,
    census: Census,
}

impl Filter {
    /// What each record of the window takes. All of it is allocated at once.
    pub const RECORD_BYTES: usize = History::RECORD_BYTES;

    /// The most that the filter takes beside its window and its reader.
    pub const FIXED_BYTES: usize = 72 << 10;

    /// Goes by the strategy, the window, the seed, the identity and `keys_not_unique`. Dropped records count against the window.
    pub fn new(settings: &Settings, has_one_partition: bool) -> Result<Self, Error> {
        settings.check()?;
        Ok(Self {
            strategy: settings.strategy,
            keys_not_unique: settings.keys_not_unique,
            has_one_partition,
            naming: Naming { key: HashKey::new(settings.seed, ""), ..Naming::default() },
            reader: Reader::new(true, settings.identity.clone()),
            history: History::new(settings.window as usize),
            stretch: None,
            sources: Sources::default(),
            truncates: Vec::new(),
            census: Census::new(),
        })
    }

    /// Says that the next records are one partition's, and span these offsets.
    pub fn begin_batch(&mut self, offsets: std::ops::RangeInclusive<i64>) {
        let [first, last] = [*offsets.start(), *offsets.end()].map(i64::cast_unsigned);
        let follows_last_batch = self.history.begin_batch(first, last.wrapping_add(1));
        if !(follows_last_batch && self.has_one_partition) {
            self.stretch = None;
        }
    }

    /// Judges the batch's next record.
    #[inline]
    pub fn judge(&mut self, record: &Record<'_>) -> Reason {
        self.judge_with(record, Schemas::NONE)
    }

    /// The same, for a record that may be Avro.
    #[inline]
    pub fn judge_with(&mut self, record: &Record<'_>, schemas: &Schemas) -> Reason {
        if self.strategy == Strategy::None {
            return Reason::NotFiltered;
        }
        // Without its offset, a repeat cannot be told from a replay.
        let Some(offset) = record.offset.and_then(|offset| Offset::try_from(offset).ok()) else {
            return Reason::BrokerReplay;
        };
        let Reading { row, event, .. } = self.reader.read(record, &self.naming, schemas);
        if let Some(row) = row {
            self.census.note(offset, row);
        }
        let row = row.or(self.has_one_partition.then_some(KEYLESS));
        let family = if let Event::Change(change) = &event { Some(change.fingerprint.family) } else { None };
        let latest = row.and_then(|row| self.history.latest(row, offset, family));
        let case = change::Case { row, offset, timestamp_ms: record.timestamp_ms, latest };
        match (event, latest.filter(entry::Entry::awaits_tombstone)) {
            (Event::Tombstone(_), Some(delete)) => self.judge_tombstone(&case, &delete),
            (Event::Change(change), _) if change.operation == Operation::Truncate => {
                self.judge_truncate(&case, &change)
            }
            (Event::Change(change), _) => self.judge_change(&case, &change, true),
            (Event::Tombstone(Some(delete)), None) => self.judge_change(&case, &delete, false),
            (Event::Tombstone(None), None) => self.pass_unnamed(&case, Reason::LoneTombstone),
            (Event::Marker(name), _) => self.judge_marker(&case, name),
            (Event::Identified(event), _) => self.judge_identified(&case, &event),
            (Event::Snapshot, _) => Reason::Snapshot,
            (Event::Heartbeat, _) => Reason::Heartbeat,
            (Event::NoPosition, _) => self.pass_unnamed(&case, Reason::NoPosition),
            (Event::UnknownConnector, _) => {
                self.sources.warn_of_connector(self.reader.label());
                self.pass_unnamed(&case, Reason::UnknownConnector)
            }
            (Event::UnknownSchema, _) => self.pass_unnamed(&case, Reason::UnknownSchema),
            (Event::NoProof, _) => self.pass_unnamed(&case, Reason::NoProof),
            (Event::Unreadable, _) => self.pass_unnamed(&case, Reason::Unreadable),
        }
    }

    /// Frees what the reader keeps from earlier records. No verdict depends on it.
    pub fn free_caches(&mut self) {
        self.reader = Reader::new(true, std::mem::take(&mut self.reader.identity));
    }

    /// Returns what an operator should hear of, since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.sources.notices)
    }
}
