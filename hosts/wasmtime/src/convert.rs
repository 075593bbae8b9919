//! Between this library's types for `dedup` and those of `wit/dedup.wit`.

use crate::bindings::exports::floodmark::cdc::dedup as wit;
use crate::bindings::floodmark::cdc::types::Header;
use crate::dedup::{
    Counters, Decoded, Delivery, Operation, Original, PartitionStatus, Position, Reach, Reason, Settings, Strategy,
    TimeRange, Verdict,
};
use crate::{Error, Headers, Record};

impl From<Settings> for wit::Settings {
    fn from(settings: Settings) -> Self {
        let options = [
            (settings.truncates_by_partition, wit::Options::TRUNCATES_BY_PARTITION),
            (settings.delivery == Delivery::Replayed, wit::Options::BROKER_REPLAYS),
            (settings.gaps_hide_records, wit::Options::GAPS_HIDE_RECORDS),
        ];
        Self {
            stream: settings.stream,
            strategy: match settings.strategy {
                Strategy::Window => wit::Strategy::Window,
                Strategy::Ordered => wit::Strategy::Ordered,
                Strategy::Full => wit::Strategy::Full,
                Strategy::FullInRange(range) => wit::Strategy::FullInRange(wit::TimeRange {
                    start_ms: range.start_ms(),
                    end_ms: range.end_ms(),
                    pad_start_ms: Some(range.pad_start_ms()),
                }),
                Strategy::None => wit::Strategy::None,
            },
            window: Some(settings.window),
            seed: settings.seed.into(),
            options: options.into_iter().filter(|it| it.0).fold(wit::Options::empty(), |all, it| all | it.1),
        }
    }
}

pub fn broker_record(record: &Record<'_>) -> wit::BrokerRecord {
    let header =
        |(name, value): (_, &[u8])| Header { name: String::from_utf8_lossy(name).into(), value: Some(value.into()) };
    wit::BrokerRecord {
        topic: record.topic.into(),
        partition: record.partition,
        offset: record.offset,
        timestamp_ms: record.timestamp_ms,
        key: Some(record.key.into()),
        value: Some(record.value.into()),
        headers: record.headers.iter().map(header).collect(),
    }
}

pub fn decoded_change((record, change): &(Record<'_>, Decoded<'_>)) -> Result<wit::DecodedChange, Error> {
    let Position { commit, address, tie } = change.position;
    let commit = commit.try_into().map_err(|_| Error::Invalid(format!("the commit {commit} has more than 64 bits")))?;
    Ok(wit::DecodedChange {
        record: broker_record(&Record { value: &[], headers: Headers::default(), ..*record }),
        source: change.source.into(),
        position: wit::Position { commit, address, tie },
        operation: match change.operation {
            Operation::Write => wit::Operation::Write,
            Operation::Delete => wit::Operation::Delete,
            Operation::Truncate => wit::Operation::Truncate,
        },
        content: change.content.into(),
    })
}

impl From<wit::Reason> for Reason {
    fn from(reason: wit::Reason) -> Self {
        Self::ALL[reason as usize]
    }
}

impl From<wit::Original> for Original {
    fn from(original: wit::Original) -> Self {
        Self { partition: original.partition, offset: original.offset }
    }
}

impl From<wit::Verdict> for Verdict {
    fn from(verdict: wit::Verdict) -> Self {
        Self { reason: verdict.reason.into(), original: verdict.original.map(Into::into) }
    }
}

impl From<wit::Counters> for Counters {
    fn from(given: wit::Counters) -> Self {
        let mut counters = Self::default();
        given.by_reason.into_iter().for_each(|(reason, count)| counters.count_many(reason.into(), count));
        (counters.replays, counters.rewinds) = (given.replays, given.rewinds);
        counters
    }
}

impl TryFrom<wit::PartitionStatus> for PartitionStatus {
    type Error = Error;

    fn try_from(status: wit::PartitionStatus) -> Result<Self, Error> {
        let strategy = match status.strategy {
            wit::Strategy::Window => Strategy::Window,
            wit::Strategy::Ordered => Strategy::Ordered,
            wit::Strategy::Full => Strategy::Full,
            wit::Strategy::FullInRange(it) => TimeRange::new(it.start_ms, it.end_ms, it.pad_start_ms)
                .map(Strategy::FullInRange)
                .map_err(|cause| Error::State(cause.to_string()))?,
            wit::Strategy::None => Strategy::None,
        };
        let wit::PartitionStatus { topic, partition, last_offset, window, sources, remembered, counters, .. } = status;
        Ok(Self { topic, partition, last_offset, strategy, window, sources, remembered, counters: counters.into() })
    }
}

impl From<wit::PartitionReach> for Reach {
    fn from(wit::PartitionReach { topic, partition, changes, since_ms, has_archive }: wit::PartitionReach) -> Self {
        Self { topic, partition, changes, since_ms, has_archive }
    }
}
