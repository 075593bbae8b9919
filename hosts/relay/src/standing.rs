//! How far a group of relays has come in its inputs, whether or not any is running.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use floodmark_common::report::counted;
use jiff::Timestamp;
use rdkafka::Offset;

use crate::kafka::address::Address;
use crate::kafka::cluster::Cluster;
use crate::kafka::offsets::{self, Partition};
use crate::kafka::reader::Reader;
use crate::kafka::setback;
use crate::resume_point::{Committed, ResumePoint};

/// Where the relays stand in one input partition.
#[derive(Debug, serde::Serialize)]
pub struct Standing {
    /// The input.
    pub topic: String,
    /// Its partition.
    pub partition: i32,
    /// The offsets from the next record to the end.
    pub lag_offsets: i64,
    /// The age of the next record, or zero if there is none.
    pub lag_seconds: i64,
    /// The timestamp of the last repeat.
    pub last_replay_ms: Option<i64>,
}

impl fmt::Display for Standing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { topic, partition, lag_offsets, lag_seconds, last_replay_ms } = self;
        let offsets = counted(lag_offsets.cast_unsigned(), "offset");
        write!(formatter, "input {topic:?} partition {partition}: lag {offsets}, {lag_seconds} s; ")?;
        match last_replay_ms.and_then(|time_ms| Timestamp::from_millisecond(time_ms).ok()) {
            Some(time) => write!(formatter, "last replay at {time}"),
            None => write!(formatter, "no replay noted"),
        }
    }
}

/// Returns where the group stands in each of its inputs.
pub fn standings(address: &Address) -> Result<Vec<Standing>> {
    let find = || {
        let cluster = Cluster::connect(address)?;
        let (reader, now_ms) = (Reader::open(&cluster)?, Timestamp::now().as_millisecond());
        let points = resume_points(&cluster, &reader)?;
        let next_records = reader.next_records(&points.iter().map(|(it, point)| (it.clone(), point.next)).collect())?;
        let ends = reader.offsets(&points.keys().cloned().collect(), Offset::End)?;
        let standing = |(partition, point): (Partition, ResumePoint)| Standing {
            lag_offsets: (ends[&partition] - next_records[&partition].offset).max(0),
            lag_seconds: next_records[&partition].timestamp_ms.map_or(0, |ms| now_ms.saturating_sub(ms).max(0) / 1000),
            last_replay_ms: point.progress.replay.last_ms,
            topic: partition.0,
            partition: partition.1,
        };
        Ok(points.into_iter().map(standing).collect())
    };
    find().map_err(setback::with_cure)
}

/// Returns what the relays have committed, in any topic.
pub fn resume_points(cluster: &Cluster, reader: &Reader) -> Result<BTreeMap<Partition, ResumePoint>> {
    let partitions = offsets::partitions_of(cluster.topics()?.iter().map(|(name, count)| (name, *count)));
    let committed = reader.committed(&partitions)?.into_iter();
    Ok(committed.filter_map(|(partition, noted)| Some((partition, Committed::parse(&noted).into_point()?))).collect())
}
