//! The values that cross to and from Java, in the shapes that its classes read and write.

use std::fmt::Display;

use floodmark::named;
use floodmark_host::dedup::{self, Counters, Delivery, PartitionStatus, Reason, TimeRange, Verdict};
use floodmark_host::view::{self, KeyValue, Reading, Watermark};
use floodmark_host::{Error, Record, coordinate};
use serde::{Deserialize, Serialize, Serializer};

/// Serde would write a slice one byte at a time.
pub struct Bytes<'a>(pub &'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// An answer begins with 0.
pub fn success(value: impl Serialize) -> Result<Vec<u8>, Error> {
    postcard::to_stdvec(&(0u8, value)).map_err(broken)
}

/// A failure is its kind, and then its message up to the end.
pub fn failure(error: Error) -> Vec<u8> {
    let kind = match error {
        Error::Invalid(_) => 1,
        Error::Store(_) => 2,
        Error::State(_) => 3,
        Error::Conflict(_) => 4,
        _ => 5,
    };
    [kind].into_iter().chain(error.to_string().into_bytes()).collect()
}

pub fn broken(cause: impl Display) -> Error {
    Error::Runtime(format!("a call between Java and its host broke: {cause}"))
}

fn invalid(cause: impl Display) -> Error {
    Error::Invalid(cause.to_string())
}

#[derive(Serialize, Deserialize)]
pub enum Strategy {
    Window,
    Ordered,
    Full,
    FullInRange(i64, i64, Option<i64>),
    None,
}

#[derive(Deserialize)]
pub struct Settings {
    stream: String,
    strategy: Strategy,
    window: u32,
    truncates_by_partition: bool,
    broker_replays: bool,
    gaps_hide_records: bool,
    named: Vec<(String, String)>,
}

impl Settings {
    pub fn lift(self) -> Result<dedup::Settings, Error> {
        let mut settings = dedup::Settings::default();
        settings.strategy = match self.strategy {
            Strategy::Window => dedup::Strategy::Window,
            Strategy::Ordered => dedup::Strategy::Ordered,
            Strategy::Full => dedup::Strategy::Full,
            Strategy::FullInRange(start, end, pad_start) => {
                dedup::Strategy::FullInRange(TimeRange::new(start, end, pad_start).map_err(invalid)?)
            }
            Strategy::None => dedup::Strategy::None,
        };
        (settings.stream, settings.window) = (self.stream, self.window);
        settings.truncates_by_partition = self.truncates_by_partition;
        settings.gaps_hide_records = self.gaps_hide_records;
        settings.delivery = if self.broker_replays { Delivery::Replayed } else { Delivery::Committed };
        named::settings::apply(&mut settings, &self.named).map_err(invalid)?;
        settings.check().map_err(invalid)?;
        Ok(settings)
    }
}

/// A decoded change, without its record.
#[derive(Deserialize)]
pub struct Decoded<'a>(&'a str, [i64; 3], u8, &'a [u8]);

impl<'a> Decoded<'a> {
    pub fn lift(self, record: Record<'a>) -> (Record<'a>, dedup::Decoded<'a>) {
        let Self(source, position, operation, content) = self;
        let [commit, address, tie] = position.map(i64::cast_unsigned);
        let position = dedup::Position { commit: commit.into(), address, tie };
        let operations = [dedup::Operation::Write, dedup::Operation::Delete, dedup::Operation::Truncate];
        (record, dedup::Decoded { source, position, operation: operations[usize::from(operation)], content })
    }
}

/// The reasons, and then an original for each repeat.
pub fn verdicts(verdicts: &[Verdict]) -> impl Serialize {
    let repeats = verdicts.iter().filter(|verdict| verdict.reason == Reason::Repeat);
    let originals = repeats.map(|verdict| verdict.original.unwrap_or_default()).map(|it| (it.partition, it.offset));
    (Vec::from_iter(verdicts.iter().map(|verdict| verdict.reason as u8)), Vec::from_iter(originals))
}

pub fn counters(counters: &Counters) -> impl Serialize + use<> {
    let by_reason = counters.by_reason().map(|(reason, count)| (reason as u8, count));
    (Vec::from_iter(by_reason), counters.replays, counters.rewinds)
}

pub fn status(it: PartitionStatus) -> impl Serialize {
    let strategy = match it.strategy {
        dedup::Strategy::Window => Strategy::Window,
        dedup::Strategy::Ordered => Strategy::Ordered,
        dedup::Strategy::Full => Strategy::Full,
        dedup::Strategy::FullInRange(it) => Strategy::FullInRange(it.start_ms(), it.end_ms(), Some(it.pad_start_ms())),
        dedup::Strategy::None => Strategy::None,
    };
    (it.topic, it.partition, it.last_offset, strategy, it.window, it.sources, it.remembered, counters(&it.counters))
}

#[derive(Serialize, Deserialize)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Number(String),
    Text(String),
}

pub type Partition = Vec<Value>;

/// None is the whole view.
pub type Delta = Option<Vec<Partition>>;

pub fn lift_partitions(partitions: Vec<Partition>) -> Result<Vec<view::Partition>, Error> {
    let lift = |value| match value {
        Value::Null => Ok(KeyValue::Null),
        Value::Boolean(value) => Ok(KeyValue::Boolean(value)),
        Value::Integer(value) => Ok(KeyValue::Integer(value)),
        Value::Number(spelling) => KeyValue::number(&spelling).map_err(invalid),
        Value::Text(text) => Ok(KeyValue::Text(text)),
    };
    partitions.into_iter().map(|partition| partition.into_iter().map(lift).collect()).collect()
}

pub fn lift_delta(delta: Delta) -> Result<view::Delta, Error> {
    delta.map_or(Ok(view::Delta::WholeView), |partitions| lift_partitions(partitions).map(view::Delta::Partitions))
}

pub fn lift_changes(changes: Vec<(i64, Delta)>) -> Result<Vec<view::Change>, Error> {
    changes.into_iter().map(|(source_ts, delta)| Ok(view::Change { source_ts, delta: lift_delta(delta)? })).collect()
}

fn partition(partition: view::Partition) -> Partition {
    let lower = |value| match value {
        KeyValue::Null => Value::Null,
        KeyValue::Boolean(value) => Value::Boolean(value),
        KeyValue::Integer(value) => Value::Integer(value),
        KeyValue::Number(number) => Value::Number(number.as_str().into()),
        KeyValue::Text(text) => Value::Text(text),
    };
    partition.into_iter().map(lower).collect()
}

pub fn delta(delta: view::Delta) -> Delta {
    match delta {
        view::Delta::WholeView => None,
        view::Delta::Partitions(partitions) => Some(partitions.into_iter().map(partition).collect()),
    }
}

pub fn survivors(survivors: Vec<Option<view::Delta>>) -> Vec<Option<Delta>> {
    survivors.into_iter().map(|it| it.map(delta)).collect()
}

pub fn watermark(watermark: Watermark) -> (i64, Partition) {
    (watermark.source_ts, partition(watermark.partition))
}

pub fn readings(readings: Vec<Reading>) -> impl Serialize {
    Vec::from_iter(readings.into_iter().map(|it| (it.source_ts, delta(it.delta), it.reason)))
}

#[derive(Serialize, Deserialize)]
enum Position {
    Offset(i64),
    Earliest,
    Latest,
    Plugin(i32, Vec<u8>),
}

#[derive(Serialize, Deserialize)]
pub struct Coordinate(String, i32, Position, Option<i64>, Option<String>);

impl From<Coordinate> for coordinate::Coordinate {
    fn from(Coordinate(topic, partition, position, sequence_id, factory): Coordinate) -> Self {
        let position = match position {
            Position::Offset(offset) => coordinate::Position::Offset(offset),
            Position::Earliest => coordinate::Position::Earliest,
            Position::Latest => coordinate::Position::Latest,
            Position::Plugin(type_id, bytes) => {
                coordinate::Position::Plugin(coordinate::PluginPosition { type_id, bytes })
            }
        };
        Self { topic, partition, position, sequence_id, factory }
    }
}

impl From<coordinate::Coordinate> for Coordinate {
    fn from(it: coordinate::Coordinate) -> Self {
        let position = match it.position {
            coordinate::Position::Offset(offset) => Position::Offset(offset),
            coordinate::Position::Earliest => Position::Earliest,
            coordinate::Position::Latest => Position::Latest,
            coordinate::Position::Plugin(plugin) => Position::Plugin(plugin.type_id, plugin.bytes),
        };
        Self(it.topic, it.partition, position, it.sequence_id, it.factory)
    }
}
