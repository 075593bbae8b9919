//! Asks where partitions begin and end, and where a group stands in them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};

use super::setback::Setback;

/// How long the cluster may take over one request.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// A topic, and the number of one of its partitions.
pub type Partition = (String, i32);

/// A group's offset, and the text that was committed with it.
pub type Noted = (i64, String);

/// For a consumer of committed records, a partition ends where its first open transaction begins.
///
/// A number in `which` is a time. A partition that has no record as late as that is left out.
pub fn seen_by<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    partitions: &BTreeSet<Partition>,
    which: Offset,
) -> Result<BTreeMap<Partition, i64>> {
    if partitions.is_empty() {
        return Ok(BTreeMap::new());
    }
    let found = consumer.offsets_for_times(list_of(partitions, which)?, REQUEST_TIMEOUT);
    let (found, mut offsets) = (found.context("cannot list offsets")?, BTreeMap::new());
    for it in found.elements() {
        match (it.error(), it.offset()) {
            (Ok(()), Offset::Offset(offset)) => _ = offsets.insert((it.topic().into(), it.partition()), offset),
            (Ok(()), Offset::End) if matches!(which, Offset::Offset(_)) => {}
            (outcome, _) => {
                return Err(outcome.err().unwrap_or(KafkaError::OffsetFetch(Code::OffsetNotAvailable))).with_context(
                    || format!("cannot list the offsets of {} partition {}", it.topic(), it.partition()),
                );
            }
        }
    }
    Ok(offsets)
}

/// Returns the offsets of the consumer's group, once no transaction that holds any of them is open.
pub fn committed<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    partitions: &BTreeSet<Partition>,
) -> Result<BTreeMap<Partition, Noted>> {
    if partitions.is_empty() {
        return Ok(BTreeMap::new());
    }
    let found = consumer.committed_offsets(list_of(partitions, Offset::Invalid)?, 3 * REQUEST_TIMEOUT);
    let found = found.context("cannot read the group's offsets")?;
    ensure!(found.count() == partitions.len(), Setback("the group's offsets are incomplete".into()));
    let mut committed = BTreeMap::new();
    for it in found.elements() {
        it.error().context("cannot read the group's offsets")?;
        if let Offset::Offset(offset) = it.offset() {
            committed.insert((it.topic().into(), it.partition()), (offset, it.metadata().into()));
        }
    }
    Ok(committed)
}

pub fn list_of(partitions: &BTreeSet<Partition>, offset: Offset) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    partitions.iter().try_for_each(|(topic, number)| list.add_partition_offset(topic, *number, offset))?;
    Ok(list)
}

pub fn noted_list<'a>(offsets: impl IntoIterator<Item = (&'a Partition, Noted)>) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for ((topic, number), (offset, note)) in offsets {
        let mut element = list.add_partition(topic, *number);
        element.set_offset(Offset::Offset(offset))?;
        element.set_metadata(note);
    }
    Ok(list)
}

pub fn partitions_of<'a>(topics: impl IntoIterator<Item = (&'a String, i32)>) -> BTreeSet<Partition> {
    topics.into_iter().flat_map(|(topic, count)| (0..count).map(|number| (topic.clone(), number))).collect()
}
