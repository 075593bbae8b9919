//! Judge, then commit or roll back.

use hashbrown::{HashMap, HashSet};

use super::memory::Digest;
use super::rules::{Case, Footing, Memory};
use super::stored::{self, Journal};
use super::{Counters, Error, Notice, Reason, Settings, Stats, Strategy, Verdict};
use crate::avro::Schemas;
use crate::change::{Decoded, Event, Identity, Naming, Reader, Reading};
use crate::record::{Headers, Record};
use crate::store::Store;

/// Notices that nobody takes must not pile up.
const MAX_NOTICES: usize = 64;

/// Takes the repeats out of one stream.
///
/// Judge records, write those that pass, and then commit. Nothing reaches the store before that. After an error
/// from any call, all that was not committed is rolled back.
///
/// ```
/// use floodmark::dedup::{Filter, Settings};
/// use floodmark::{record::Record, store::MemoryStore};
///
/// let mut filter = Filter::open(MemoryStore::default(), Settings::default())?;
/// let mut passed = Vec::new();
/// for lsn in [1, 3, 2, 3] {
///     let value = format!(r#"{{"source":{{"connector":"postgresql","lsn":{lsn}}},"op":"c"}}"#);
///     if filter.judge(&Record { value: value.as_bytes(), ..Record::default() })?.passes() {
///         passed.push(lsn);
///     }
/// }
/// filter.commit(None)?;
/// assert_eq!(passed, [1, 3, 2]);
/// # Ok::<(), floodmark::dedup::Error>(())
/// ```
#[derive(Debug)]
pub struct Filter<S> {
    store: S,
    settings: Settings,
    reader: Reader,
    /// None after a rollback, until the next call loads the last commit.
    loaded: Option<(Memory, Journal)>,
    partition_counts: HashMap<String, u32>,
    /// The records that belong to no partition that is followed.
    strays: Counters,
    notices: Vec<Notice>,
    unknown_connectors: HashSet<String>,
}

impl<S: Store> Filter<S> {
    /// Loads the stream's state from `store`, or starts afresh if it has none.
    pub fn open(mut store: S, settings: Settings) -> Result<Self, Error> {
        settings.check()?;
        Ok(Self {
            loaded: Some(stored::load(&mut store, &settings)?),
            reader: Reader::new(settings.frugal, settings.identity.clone()),
            store,
            settings,
            partition_counts: HashMap::new(),
            strays: Counters::default(),
            notices: Vec::new(),
            unknown_connectors: HashSet::new(),
        })
    }

    /// Says how many partitions a topic has. Without a count, the filter reckons with several.
    pub fn set_partition_count(&mut self, topic: &str, count: u32) {
        self.partition_counts.insert(topic.into(), count);
    }

    /// Returns what names a change.
    pub fn identity(&self) -> &Identity {
        &self.reader.identity
    }

    /// Replaces the identity that the settings gave.
    pub fn set_identity(&mut self, identity: Identity) {
        self.reader.identity = identity;
    }

    /// Judges the next record of its partition.
    #[inline]
    pub fn judge(&mut self, record: &Record<'_>) -> Result<Verdict, Error> {
        self.judge_with(record, Schemas::NONE)
    }

    /// The same, for a record that may be Avro.
    #[inline]
    pub fn judge_with(&mut self, record: &Record<'_>, schemas: &Schemas) -> Result<Verdict, Error> {
        self.judge_as(record, |seed| Digest::of(record, seed), |reader, naming| reader.read(record, naming, schemas))
    }

    /// Judges a record that the caller has decoded. Its value and headers are not read.
    pub fn judge_decoded(&mut self, record: &Record<'_>, change: &Decoded<'_>) -> Result<Verdict, Error> {
        let record = &Record { headers: Headers::default(), ..*record };
        let digest = |seed| {
            let Decoded { source, position, operation, content } = *change;
            let value = postcard::to_stdvec(&(source, position, operation as u8, content)).unwrap_or_default();
            Digest::of(&Record { value: &value, ..*record }, seed)
        };
        self.judge_as(record, digest, |reader, naming| reader.read_decoded(record.key, change, naming))
    }

    /// Stores all that has been judged, in one write, and `bookmark` with it. Call it once the output is written.
    pub fn commit(&mut self, bookmark: Option<&[u8]>) -> Result<(), Error> {
        let (memory, journal) = Self::load(&mut self.loaded, &mut self.store, &self.settings)?;
        let outcome = stored::save(&mut self.store, &self.settings, memory, journal, bookmark);
        Ok(outcome.inspect_err(|_| self.rollback())?)
    }

    /// Forgets all that has been judged since the last commit. The next call loads the state again.
    pub fn rollback(&mut self) {
        self.loaded = None;
    }

    /// Returns what an operator should hear of, since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    /// Returns the filter's figures.
    pub fn stats(&mut self) -> Result<Stats, Error> {
        let (memory, _) = Self::load(&mut self.loaded, &mut self.store, &self.settings)?;
        let mut counters = self.strays.clone();
        memory.partitions.all.iter().for_each(|partition| counters.add(&partition.standing.counters));
        Ok(Stats { counters, remembered: memory.window.len() as u32, window: self.settings.window })
    }

    /// Closes the filter, and loses what was not committed.
    pub fn into_store(self) -> S {
        self.store
    }

    #[inline]
    fn judge_as(
        &mut self,
        record: &Record<'_>,
        digest: impl FnOnce(u64) -> Digest,
        read: impl FnOnce(&mut Reader, &Naming) -> Reading,
    ) -> Result<Verdict, Error> {
        let (memory, _) = Self::load(&mut self.loaded, &mut self.store, &self.settings)?;
        let Some(partition) = memory.partitions.find_or_add(record.topic, record.partition) else {
            self.strays.count(Reason::OverLimit);
            return Ok(Reason::OverLimit.into());
        };
        let place = memory.partitions.touch(partition);
        if self.settings.strategy == Strategy::None {
            place.standing.last_offset = record.offset.or(place.standing.last_offset);
            place.standing.counters.count(Reason::NotFiltered);
            return Ok(Reason::NotFiltered.into());
        }
        let (reading, seed) = (read(&mut self.reader, &place.naming), place.standing.seed[0]);
        let mut case = Case {
            memory,
            store: &mut self.store,
            settings: &self.settings,
            partition_counts: &self.partition_counts,
            notices: &mut self.notices,
            partition,
            offset: record.offset,
            timestamp_ms: record.timestamp_ms,
            footing: Footing::Onward,
            former_row: reading.former_row,
            headers: record.headers,
            treatment: self.settings.strategy.treatment(record.timestamp_ms),
            source_label: self.reader.label(),
        };
        let verdict = match case.judge(&reading, || digest(seed)) {
            Ok(verdict) => verdict,
            Err(cause) => {
                self.rollback();
                return Err(cause.into());
            }
        };
        memory.partitions.all[partition].standing.counters.count(verdict.reason);
        if matches!(reading.event, Event::UnknownConnector) {
            self.warn_of_connector();
        }
        self.notices.truncate(MAX_NOTICES);
        Ok(verdict)
    }

    #[cold]
    fn warn_of_connector(&mut self) {
        let name = self.reader.label();
        if self.unknown_connectors.len() < MAX_NOTICES && !self.unknown_connectors.contains(name) {
            self.unknown_connectors.insert(name.into());
            self.notices.push(Notice::UnknownConnector(name.into()));
        }
    }

    #[inline]
    fn load<'a>(
        loaded: &'a mut Option<(Memory, Journal)>,
        store: &mut S,
        settings: &Settings,
    ) -> Result<&'a mut (Memory, Journal), Error> {
        match loaded {
            Some(loaded) => Ok(loaded),
            None => Ok(loaded.insert(stored::load(store, settings)?)),
        }
    }
}
