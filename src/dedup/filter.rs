//! Judge, then commit or roll back.

use hashbrown::HashMap;

use super::history::by_partition::{ByPartition, Context, Digest, Digester, Memory, Offsets, Placing};
use super::notices::Notices;
use super::stored::{self, Journal, Shelf};
use super::{Counters, Error, Notice, Reason, Settings, Stats, Strategy, Verdict, rules};
use crate::change::{Decoded, Event, Identity, Naming, Reader, Reading};
use crate::record::{Headers, Record};
use crate::schemas::Schemas;
use crate::store::Store;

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
    digester: Digester,
    /// None after a rollback, until the next call loads the last commit.
    loaded: Option<(Memory, Journal)>,
    partition_counts: HashMap<String, u32>,
    /// The records that belong to no partition that is followed.
    strays: Counters,
    notices: Notices,
    /// The loaded state is known to name changes as the reader does.
    has_adopted_identity: bool,
    /// Present only during `judge_traced`.
    trace: Option<Trace>,
}

/// What a report needs of a record, beside its verdict.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Trace {
    pub event: Event,
    pub has_rewound: bool,
}

impl Trace {
    const UNREAD: Self = Self { event: Event::NoPosition, has_rewound: false };
}

impl<S: Store> Filter<S> {
    /// Loads the stream's state from `store`, or starts afresh if it has none.
    pub fn open(mut store: S, mut settings: Settings) -> Result<Self, Error> {
        settings.check()?;
        settings.history.get_or_insert(store.default_history());
        Ok(Self {
            loaded: Some(stored::load(&mut store, &settings)?),
            reader: Reader::new(settings.frugal, settings.identity.clone()),
            digester: Digester::default(),
            store,
            settings,
            partition_counts: HashMap::new(),
            strays: Counters::default(),
            notices: Notices::new(MAX_NOTICES),
            has_adopted_identity: false,
            trace: None,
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
        (self.reader.identity, self.has_adopted_identity) = (identity, false);
    }

    /// Judges the next record of its partition.
    pub fn judge(&mut self, record: &Record<'_>) -> Result<Verdict, Error> {
        self.judge_with(record, Schemas::NONE)
    }

    /// The same, for a record that may be Avro.
    pub fn judge_with(&mut self, record: &Record<'_>, schemas: &Schemas) -> Result<Verdict, Error> {
        let digest = |digester: &mut Digester, seed| digester.digest(record, seed);
        self.judge_as(
            record,
            digest,
            #[inline(always)]
            |reader, naming| reader.read(record, naming, schemas),
        )
    }

    #[inline]
    pub(crate) fn judge_traced(&mut self, record: &Record<'_>, schemas: &Schemas) -> Result<(Verdict, Trace), Error> {
        self.trace = Some(Trace::UNREAD);
        let (verdict, trace) = (self.judge_with(record, schemas), self.trace.take());
        Ok((verdict?, trace.unwrap_or(Trace::UNREAD)))
    }

    /// Makes the next [`super::RECORDS_AHEAD`] of these records quicker to judge among many partitions. It changes nothing.
    pub fn prepare_for(&self, records: &[Record<'_>]) {
        if let Some((memory, _)) = &self.loaded {
            memory.partitions.prefetch(records);
        }
    }

    /// Judges a record that the caller has decoded. Its value and headers are not read.
    pub fn judge_decoded(&mut self, record: &Record<'_>, change: &Decoded<'_>) -> Result<Verdict, Error> {
        let record = &Record { headers: Headers::default(), ..*record };
        let digest = |digester: &mut Digester, seed| {
            let Decoded { source, position, operation, content } = *change;
            let value = postcard::to_stdvec(&(
                source,
                position.commit,
                position.address,
                position.tie,
                operation as u8,
                content,
            ))
            .unwrap_or_default();
            digester.digest(&Record { value: &value, ..*record }, seed)
        };
        self.judge_as(record, digest, |reader, naming| reader.read_decoded(record.key, change, naming))
    }

    /// Stores all that has been judged, in one write, and `bookmark` with it. Call it once the output is written.
    pub fn commit(&mut self, bookmark: Option<&[u8]>) -> Result<(), Error> {
        let (memory, journal) = Self::load(&mut self.loaded, &mut self.store, &self.settings)?;
        let outcome =
            stored::save(Shelf { store: &mut self.store, settings: &self.settings, journal }, memory, bookmark);
        Ok(outcome.inspect_err(|_| self.rollback())?)
    }

    /// Forgets all that has been judged since the last commit. The next call loads the state again.
    pub fn rollback(&mut self) {
        (self.loaded, self.has_adopted_identity) = (None, false);
    }

    /// Returns what an operator should hear of, since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        self.notices.take()
    }

    /// Returns the filter's figures.
    pub fn stats(&mut self) -> Result<Stats, Error> {
        let (memory, _) = Self::load(&mut self.loaded, &mut self.store, &self.settings)?;
        let mut counters = self.strays.clone();
        memory.partitions.all.iter().for_each(|partition| counters.add(&partition.state.counters));
        Ok(Stats { counters, remembered: memory.window.len() as u32, window: self.settings.window })
    }

    /// Closes the filter, and loses what was not committed.
    pub fn into_store(self) -> S {
        self.store
    }

    fn judge_as(
        &mut self,
        record: &Record<'_>,
        digest: impl FnOnce(&mut Digester, u64) -> Digest,
        read: impl Fn(&mut Reader, &Naming) -> Reading,
    ) -> Result<Verdict, Error> {
        if !self.has_adopted_identity {
            self.adopt_identity()?;
        }
        let (memory, journal) = Self::load(&mut self.loaded, &mut self.store, &self.settings)?;
        let Some(partition) = memory.partitions.find_or_add(record.topic, record.partition) else {
            self.strays.count(Reason::OverLimit);
            return Ok(Reason::OverLimit.into());
        };
        let (own, settings) = (memory.partitions.touch(partition), &self.settings);
        if settings.strategy == Strategy::None {
            own.state.last_offset = record.offset.or(own.state.last_offset);
            own.state.counters.count(Reason::NotFiltered);
            return Ok(Reason::NotFiltered.into());
        }
        let (mut reading, seed) = (read(&mut self.reader, &own.naming), own.state.seed[0]);
        let rewinds = own.state.counters.rewinds;
        if let Event::Change(change) | Event::Tombstone(Some(change)) = &mut reading.event
            && change.server != 0
        {
            *change = own.state.under_stored_source(change, self.reader.label());
        }

        let (backing, reading) = (&mut Shelf { store: &mut self.store, settings, journal }, &reading);
        let mut offsets = Offsets { memory, backing, settings, partition, record, reading };
        let treatment = settings.strategy.treatment(record.timestamp_ms);
        let (partition_counts, notices, reader) = (&self.partition_counts, &mut self.notices, &mut self.reader);
        let context = Context { partition_counts, notices, reader, read: &read, is_transient: !treatment.remembers };
        let outcome = match offsets.place(|| digest(&mut self.digester, seed)) {
            Ok(Placing::Met(verdict)) => Ok(verdict),
            Ok(placing) => {
                let now = offsets.memory.window.clock();
                let mut history = ByPartition::new(&mut offsets, placing, context);
                rules::judge(&mut history, reading, settings, treatment.drops_below_mark)
                    .inspect(|&verdict| offsets.note(placing, verdict, now))
            }
            Err(cause) => Err(cause),
        };
        if let Ok(verdict) = &outcome {
            let counters = &mut memory.partitions.all[partition].state.counters;
            counters.count(verdict.reason);
            if let Some(trace) = &mut self.trace {
                *trace = Trace { event: reading.event, has_rewound: counters.rewinds > rewinds };
            }
            self.notices.note(&reading.event, verdict.reason, self.reader.label());
        }
        Ok(outcome.inspect_err(|_| self.rollback())?)
    }

    /// Waits for the first record, since a host may name the identity after opening.
    #[cold]
    fn adopt_identity(&mut self) -> Result<(), Error> {
        let (memory, journal) = Self::load(&mut self.loaded, &mut self.store, &self.settings)?;
        if let Some(notice) = stored::adopt_identity(memory, journal, &self.reader.identity)? {
            self.notices.add(notice);
        }
        self.has_adopted_identity = true;
        Ok(())
    }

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
