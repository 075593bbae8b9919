//! Where a new group begins to write. It only learns from the records before that.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use floodmark::dedup::epoch_ms;
use floodmark_common::report::{self, counted};
use rdkafka::Offset;

use crate::kafka::cluster::Cluster;
use crate::kafka::names::topic_name;
use crate::kafka::native::Topic;
use crate::kafka::offsets::{self, Partition};
use crate::kafka::reader::Reader;
use crate::resume_point::{Progress, ResumePoint};
use crate::state::topics::StateTopic;

const FORMS: &str = "give end, a time such as 2026-03-01T12:00:00Z, or TOPIC:PARTITION:OFFSET with commas between";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WriteFrom {
    End,
    TimeMs(i64),
    /// The other partitions are written from their starts.
    Offsets(BTreeMap<Partition, i64>),
}

impl WriteFrom {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let place = |text: &str| {
            let [topic, number, offset] = Vec::from_iter(text.split(':').map(str::trim))[..] else { return None };
            let (number, offset) = (number.parse().ok()?, offset.parse().ok()?);
            (number >= 0 && offset >= 0).then_some(((topic_name(topic).ok()?, number), offset))
        };
        if text.trim().eq_ignore_ascii_case("end") {
            return Ok(Self::End);
        }
        // A bare number could be an offset, a date or a time in milliseconds.
        if let Some(time_ms) = epoch_ms(text).filter(|_| text.contains(['-', '/'])) {
            return Ok(Self::TimeMs(time_ms.max(0)));
        }
        let places: Vec<_> =
            text.trim().trim_end_matches(',').split(',').map(place).collect::<Option<_>>().ok_or(FORMS)?;
        let offsets = BTreeMap::from_iter(places.iter().cloned());
        if offsets.len() == places.len() { Ok(Self::Offsets(offsets)) } else { Err("a partition is given twice") }
    }

    /// Notes the place in each partition, unless the group has run. So the flag can stay in a service's command, and
    /// a topic that comes later is written whole.
    pub fn settle(&self, cluster: &Cluster, state: &StateTopic, inputs: &BTreeMap<String, Topic>) -> Result<()> {
        let reader = Reader::open(cluster)?;
        let partitions = offsets::partitions_of(inputs.iter().map(|(name, topic)| (name, topic.partitions)));
        if !reader.committed(&partitions)?.is_empty() || !state.is_unwritten(cluster)? || partitions.is_empty() {
            report::say("--write-from is ignored: it is for a new group, and the topics that exist at its start");
            return Ok(());
        }
        let (starts, ends) =
            (reader.offsets(&partitions, Offset::Beginning)?, reader.offsets(&partitions, Offset::End)?);
        let places: BTreeMap<_, _> = match self {
            Self::End => ends.clone(),
            Self::TimeMs(time_ms) => {
                ends.clone().into_iter().chain(reader.offsets(&partitions, Offset::Offset(*time_ms))?).collect()
            }
            Self::Offsets(given) => starts.clone().into_iter().chain(given.clone()).collect(),
        };
        let mut points = Vec::new();
        for (partition @ (topic, number), &write_from) in &places {
            ensure!(partitions.contains(partition), "--write-from names {topic} partition {number}, which is no input");
            ensure!(
                write_from <= ends[partition] || !matches!(self, Self::Offsets(_)),
                "--write-from gives {topic} partition {number} the offset {write_from}, and it ends at {}",
                ends[partition]
            );
            let (topic_id, progress) = (inputs[topic].id.clone(), Progress { write_from, ..Progress::default() });
            points.push((
                partition,
                ResumePoint { topic_id, next: starts[partition], last_digest: None, progress }.noted(),
            ));
        }
        reader.commit(&offsets::noted_list(points)?)?;
        let learnt: i64 = places.iter().map(|(partition, place)| (place - starts[partition]).max(0)).sum();
        report::say(format_args!("learning from {} before it writes", counted(learnt.cast_unsigned(), "offset")));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_the_end_a_time_or_offsets_and_never_a_bare_number() {
        assert_eq!(WriteFrom::parse(" End"), Ok(WriteFrom::End));
        assert_eq!(WriteFrom::parse("1970-01-01 00:00:02"), Ok(WriteFrom::TimeMs(2_000)));
        let offsets = [(("a-b".into(), 0), 5), (("a-b".into(), 1), 0)];
        assert_eq!(WriteFrom::parse("a-b:0:5, a-b:1:0,"), Ok(WriteFrom::Offsets(offsets.into())));
        for wrong in ["20260301", "5", "", "a:0", "a:0:-1", "a:0:1,a:0:2"] {
            assert!(WriteFrom::parse(wrong).is_err(), "{wrong}");
        }
    }
}
