//! The map from each input's offsets to its output's, which each transaction extends and `cutover` reads.

use std::ops::Range;

use anyhow::{Context, Result};
use floodmark::store::value;
use floodmark_common::report::Warnings;
use rdkafka::{Message, Offset};
use serde::{Deserialize, Serialize};

use crate::kafka::cluster::Cluster;
use crate::kafka::offsets::Partition;
use crate::kafka::reader::Reader;
use crate::kafka::writer::{self, Writer};
use crate::kafka::{admin, setback};
use crate::state::topics::SEGMENT_BYTES;

/// A leg of this many records fits in any record that the state topic takes.
pub const MAX_LEG_RECORDS: usize = 2_000;

const WEEK_MS: &str = "604800000";
const OFFSETS_PER_READ: i64 = 20_000;

/// What became of a range of one input partition. This is part of the stored format.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leg {
    pub input_id: String,
    pub output_id: String,
    /// It begins where the partition's last leg ended.
    pub inputs: Range<i64>,
    /// All that passed before it lies below this offset of the output.
    pub output_from: i64,
    pub passed: Vec<Block>,
    /// A reader of the input whose next offset is among these stands inside a replay.
    pub inside_replays: Vec<Range<i64>>,
}

/// Records whose offsets follow one another on both sides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub input: i64,
    pub output: i64,
    pub length: i64,
}

impl Leg {
    /// Adds the next record, and the output's offset if it was written there.
    pub fn push(&mut self, input: i64, output: Option<i64>, follows_old_copies: bool) {
        let before = std::mem::replace(&mut self.inputs.end, input + 1);
        match self.inside_replays.last_mut() {
            _ if !follows_old_copies => {}
            Some(last) if last.end == before => last.end = input + 1,
            _ => self.inside_replays.push(before..input + 1),
        }
        let Some(output) = output else { return };
        match self.passed.last_mut() {
            Some(last) if (last.input + last.length, last.output + last.length) == (input, output) => last.length += 1,
            _ => self.passed.push(Block { input, output, length: 1 }),
        }
    }

    pub fn output_next(&self) -> i64 {
        self.passed.last().map_or(self.output_from, |last| last.output + last.length)
    }
}

/// Says whether there is a topic for the map. A relay does not depend on it, and goes on without the right to it.
pub fn prepare(cluster: &Cluster, warnings: &mut Warnings) -> Result<bool> {
    let name = &cluster.map_topic;
    let settings = [("cleanup.policy", "delete"), ("retention.ms", WEEK_MS), ("segment.bytes", SEGMENT_BYTES)];
    let create_if_missing =
        |is_missing: bool| is_missing.then(|| admin::create(cluster, name, 1, &settings)).transpose();
    match cluster.describe([name]).and_then(|found| create_if_missing(found.is_empty())) {
        Err(error) if setback::is_denial(&error) => {
            warnings.warn(name, format_args!("cutover will need the topic {name}; grant Create, Read and Write on it"));
            Ok(false)
        }
        outcome => outcome.map(|_| true),
    }
}

pub fn send(writer: &Writer, topic: &str, (input, number): &Partition, leg: &Leg) -> Result<()> {
    let (key, stored) = value::put(format!("{input}:{number}").into(), leg);
    writer.send(writer::record_for(topic).partition(0).key(key.as_slice()).payload(&stored.unwrap_or_default()[..]))
}

/// Hands `take` the legs, newest first, for as long as it wants more.
pub fn read_backwards(cluster: &Cluster, mut take: impl FnMut(&Partition, &Leg) -> bool) -> Result<()> {
    let (name, reader) = (&cluster.map_topic, Reader::open(cluster)?);
    if cluster.describe([name])?.is_empty() {
        return Ok(());
    }
    let only = (name.clone(), 0);
    let mut end = reader.settled_ends(cluster, &[only.clone()].into())?[&only];
    let start = reader.offsets(&[only.clone()].into(), Offset::Beginning)?[&only];
    while end > start {
        let (from, mut legs) = (start.max(end - OFFSETS_PER_READ), Vec::new());
        reader.read_from(name, [(0, Offset::Offset(from))].into(), |record| {
            let read = (record.offset() < end).then(|| parse(record)).transpose();
            legs.extend(read.with_context(|| format!("the topic {name}, offset {}", record.offset()))?);
            Ok(record.offset() + 1 < end)
        })?;
        if !legs.iter().rev().all(|(partition, leg)| take(partition, leg)) {
            break;
        }
        end = from;
    }
    Ok(())
}

fn parse(record: &impl Message) -> Result<(Partition, Leg)> {
    let key = record.key().unwrap_or_default();
    let leg = value::decode(key, record.payload().unwrap_or_default())?;
    let (topic, number) = str::from_utf8(key)?.rsplit_once(':').context("its key names no partition")?;
    Ok(((topic.into(), number.parse()?), leg))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leg_is_stored_as_format_version_3_has_it() {
        let (input_id, output_id) = ("a".into(), "b".into());
        let mut leg = Leg { input_id, output_id, inputs: 5..5, output_from: 9, ..Leg::default() };
        leg.push(5, Some(9), false);
        leg.push(6, None, true);
        let stored = value::put(b"t:0".into(), &leg).1.unwrap();
        assert_eq!(stored[1..stored.len() - 4], [1, b'a', 1, b'b', 10, 14, 18, 1, 10, 18, 2, 1, 12, 14]);
    }
}
