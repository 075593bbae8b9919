//! The loop: read a record, judge it, and write it where it belongs.

use std::convert::Infallible;

use floodmark::dedup::Reason;
use floodmark::footprint;
use floodmark::record::Record;
use floodmark_brokers::{Broker, Outcome, Settings, Summary};

use crate::abi::{self, Batch, Place, Topic};
use crate::budget::{self, Budget};
use crate::judge::Judge;
use crate::payload::{self, ADDED_HEADER_BYTES, MAX_PACKED_HEADER_BYTES, Parts};
use crate::wasi::{self, Seldom};

const REASON_HEADER: &str = "floodmark.reason";
const LIMIT: &str = "the cluster's data_transforms_per_function_memory_limit";

/// A batch's header, and the most that a record takes in it beside its key, value and headers.
const FRAMING_BYTES: usize = 61 + 8;

pub struct Transform {
    settings: Settings,
    budget: Budget,
    dropped: Option<Topic>,
    summary: Summary,
    headers: Vec<u8>,
    payload: Vec<u8>,
    /// None while a large record has its memory.
    judge: Option<Judge>,
    short_of_memory: Seldom,
    large_passes: Seldom,
    large_drops: Seldom,
}

impl Transform {
    pub fn new(environment: Vec<(String, String)>) -> Result<Self, String> {
        let variables = || environment.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let settings = Settings::parse(Broker::Redpanda, variables()).map_err(|cause| cause.to_string())?;
        let topic = |wanted| variables().find(|&(name, _)| name == wanted).map(|(_, topic)| topic);
        if let Some(third) = topic("REDPANDA_OUTPUT_TOPIC_2") {
            return Err(format!("{third:?} is a third output topic; give one for what passes, and one for the rest"));
        }
        let dropped = topic("REDPANDA_OUTPUT_TOPIC_1").map(Topic::new);
        let headers = Vec::with_capacity(MAX_PACKED_HEADER_BYTES);
        footprint::allocate_tables();
        drop(environment);

        let (memory_bytes, suppresses) = (settings.memory_bytes, !settings.suppress_by.is_empty());
        let budget = Budget::claim(memory_bytes, suppresses).ok_or_else(|| {
            format!("FLOODMARK_MEMORY is {memory_bytes} bytes, which is more than the broker gives; raise {LIMIT}")
        })?;
        let capacity = Judge::capacity(&settings, budget);
        wasi::inform(match settings.filter.strategy.name() {
            _ if suppresses => {
                format!("suppressing by {:?}, with room for {capacity} watermarks", settings.suppress_by)
            }
            strategy => format!("strategy {strategy}, with room for {capacity} records"),
        });
        settings.caveat(Broker::Redpanda).into_iter().for_each(wasi::warn);
        let summary = Summary::new(settings.dry_run);
        Ok(Self {
            settings,
            budget,
            dropped,
            summary,
            headers,
            payload: Vec::new(),
            judge: None,
            short_of_memory: Seldom::default(),
            large_passes: Seldom::default(),
            large_drops: Seldom::default(),
        })
    }

    /// Ends only if going on would lose a record.
    pub fn run(mut self) -> Result<Infallible, String> {
        loop {
            let batch = abi::next_batch()?;
            self.make_room(&batch)?;
            if let Some(judge) = &mut self.judge {
                judge.begin_batch(&batch);
            }
            for _ in 0..batch.records {
                let place = abi::read(&mut self.payload)?;
                let outcome = self.judge_record(&place);
                self.write(outcome, place.offset)?;
                self.summary.count(outcome, place.timestamp_ms).into_iter().for_each(wasi::inform);
                if outcome == Outcome::Judged(Reason::OverLimit) {
                    let bytes = self.payload.len();
                    self.warn_of_memory(format_args!("a record of {bytes} bytes passed unread"));
                }
            }
            if let Some(judge) = &mut self.judge {
                judge.log_notices();
            }
        }
    }

    #[inline]
    fn judge_record(&mut self, place: &Place) -> Outcome {
        let Some(judge) = &mut self.judge else { return Outcome::Judged(Reason::OverLimit) };
        let Some(parts) = Parts::of(&self.payload) else { return Outcome::Judged(Reason::Unreadable) };
        let (Place { offset, timestamp_ms }, Parts { key, value, .. }) = (place, &parts);
        let record = Record { offset: Some(*offset), timestamp_ms: *timestamp_ms, key, value, ..Record::default() };
        match parts.pack_headers(&mut self.headers) {
            Some(headers) => judge.judge(&Record { headers, ..record }),
            None => judge.pass_unread(&record),
        }
    }

    /// The broker takes any record here. It fails the whole transform later, if the topic then refuses it.
    #[inline]
    fn write(&mut self, outcome: Outcome, offset: i64) -> Result<(), String> {
        let limit = self.settings.max_batch_bytes;
        let fits = |payload: &[u8]| payload.len() + FRAMING_BYTES <= limit;
        let warn = |seldom: &mut Seldom, fate| {
            seldom.warn(format_args!(
                "the record at offset {offset} is too large for {limit} bytes, so {fate}; \
                 raise the topic's max.message.bytes, and FLOODMARK_MAX_BATCH"
            ));
        };
        if outcome.passes() || self.settings.dry_run {
            if !fits(&self.payload) {
                warn(&mut self.large_passes, "its partition may wait");
            }
            abi::write(&self.payload)?;
        }
        if let Some(dropped) = self.dropped.as_ref().filter(|_| !outcome.passes()) {
            payload::add_header(&mut self.payload, REASON_HEADER, outcome.name());
            match fits(&self.payload) {
                true => dropped.write(&self.payload)?,
                false => warn(&mut self.large_drops, "it is left out of the topic of dropped records"),
            }
        }
        Ok(())
    }

    /// Fits the buffer to the batch. A record that needs the window's memory gets it: repeats pass, but none is lost.
    #[inline]
    fn make_room(&mut self, batch: &Batch) -> Result<(), String> {
        let bytes = self.budget.record_bytes.max(batch.largest_payload_bytes + ADDED_HEADER_BYTES);
        if self.payload.capacity() == bytes && self.judge.is_some() {
            return Ok(());
        }
        self.payload = Vec::new();
        self.judge = self.judge.take().or_else(|| Judge::new(&self.settings, self.budget));
        // The reader's room must be left too, if the buffer is larger than its share.
        let room_bytes = if bytes > self.budget.record_bytes { self.budget.reading_bytes } else { 0 };
        if self.payload.try_reserve_exact(bytes).is_ok() && budget::is_free(room_bytes) {
            return Ok(());
        }
        (self.payload, self.judge) = (Vec::new(), None);
        let largest = batch.largest_payload_bytes;
        self.payload.try_reserve_exact(bytes).map_err(|_| {
            format!("a record of {largest} bytes does not fit, and its partition waits; raise {LIMIT} by that much")
        })?;
        self.warn_of_memory(format_args!("a record of {largest} bytes took the window's memory, so repeats may pass"));
        Ok(())
    }

    #[cold]
    fn warn_of_memory(&mut self, event: std::fmt::Arguments<'_>) {
        self.short_of_memory.warn(format_args!("{event}; raise {LIMIT} and FLOODMARK_MEMORY"));
    }
}
