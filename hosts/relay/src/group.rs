//! Membership of the consumer group, and the records that it brings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaResult;
use rdkafka::message::BorrowedMessage;
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use crate::kafka::cluster::Cluster;
use crate::kafka::native;
use crate::kafka::offsets::{self, Partition, REQUEST_TIMEOUT};
use crate::kafka::setback::{self, Setback};
use crate::kafka::writer::Fence;
use crate::resume_point::{Committed, ResumePoint};

const MAX_BATCH_RECORDS: usize = 20_000;

/// What a record weighs beside its key and value.
const RECORD_BYTES: usize = 64;

/// How long a batch waits for its first record, and then for more.
const IDLE: Duration = Duration::from_millis(50);
const LINGER: Duration = Duration::from_millis(5);

pub struct Member(BaseConsumer<Rebalances>);

pub enum Rebalance {
    Assigned(Assignment),
    Revoked,
}

pub struct Assignment {
    pub partitions: BTreeSet<Partition>,
    pub generation: i32,
    pub fence: Fence,
}

/// Holds the latest rebalance until the relay takes it.
#[derive(Default)]
struct Rebalances(Mutex<Option<Result<Rebalance>>>);

impl Rebalances {
    fn latest(&self) -> MutexGuard<'_, Option<Result<Rebalance>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Rebalances {}

impl ConsumerContext for Rebalances {
    fn rebalance(&self, consumer: &BaseConsumer<Self>, kind: RDKafkaRespErr, partitions: &mut TopicPartitionList) {
        *self.latest() = Some(match kind {
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS => accept(consumer, partitions),
            _ => consumer.unassign().map(|()| Rebalance::Revoked).map_err(Into::into),
        });
    }
}

fn accept(consumer: &BaseConsumer<Rebalances>, partitions: &TopicPartitionList) -> Result<Rebalance> {
    // Nothing is fetched until the state says where to begin.
    consumer.assign(&TopicPartitionList::new())?;
    // A consumer that has been put out of its group has no generation, and the broker would not check such a commit.
    let fence = consumer.group_metadata().zip(native::generation(consumer.client()));
    let (fence, generation) = fence.ok_or_else(|| Setback("the group has moved on without this relay".into()))?;
    let partitions = partitions.elements().iter().map(|it| (it.topic().into(), it.partition())).collect();
    Ok(Rebalance::Assigned(Assignment { partitions, generation, fence: fence.into() }))
}

impl Member {
    pub fn open(cluster: &Cluster) -> Result<Self> {
        let mut config = cluster.consumer_config();
        // Under this protocol each generation begins with an assignment, and so with a fresh fence.
        config.set("group.protocol", "classic").set("partition.assignment.strategy", "roundrobin");
        Ok(Self(config.create_with_context(Rebalances::default())?))
    }

    /// Joins the group, or joins it again. If this member leads the group, a rebalance follows.
    pub fn subscribe<'a>(&self, topics: impl IntoIterator<Item = &'a String>) -> KafkaResult<()> {
        let topics = Vec::from_iter(topics.into_iter().map(String::as_str));
        if topics.is_empty() { Ok(()) } else { self.0.subscribe(&topics) }
    }

    /// Returns the partitions that all the group's members have, unless it is in the middle of a rebalance.
    ///
    /// After a broker's restart, a client can wait for good on the coordinator that it has cached. A member's client
    /// is made anew after each setback, so the member is asked.
    pub fn assigned_to_any(&self, group: &str) -> Result<Option<BTreeSet<Partition>>> {
        native::assigned_partitions(self.0.client(), group, REQUEST_TIMEOUT).context("cannot look at the group")
    }

    /// Returns the next records. Discard them if [`Self::take_rebalance`] then returns a rebalance.
    pub fn gather(&self, max_bytes: usize) -> Result<Vec<BorrowedMessage<'_>>> {
        let (mut records, mut bytes, mut deadline) = (Vec::new(), 0, Instant::now() + IDLE);
        while records.len() < MAX_BATCH_RECORDS && bytes < max_bytes {
            match self.0.poll(deadline.saturating_duration_since(Instant::now())) {
                None => break,
                Some(Err(error)) if setback::is_about_connection(&error) => {}
                Some(record) => {
                    let record = record.context("cannot read the input")?;
                    if records.is_empty() {
                        deadline = Instant::now() + LINGER;
                    }
                    bytes += weight_bytes(&record);
                    records.push(record);
                }
            }
        }
        Ok(records)
    }

    pub fn take_rebalance(&self) -> Result<Option<Rebalance>> {
        self.0.context().latest().take().transpose()
    }

    /// Returns the group's offsets, once no transaction that holds any of them is open.
    pub fn committed(&self, partitions: &BTreeSet<Partition>) -> Result<BTreeMap<Partition, Committed>> {
        let noted = offsets::committed(&self.0, partitions)?;
        Ok(noted.into_iter().map(|(partition, noted)| (partition, Committed::parse(&noted))).collect())
    }

    /// Reads only these partitions from now on, and discards all that has been fetched.
    pub fn read_from<'a>(&self, points: impl Iterator<Item = (&'a Partition, &'a ResumePoint)>) -> KafkaResult<()> {
        let mut list = TopicPartitionList::new();
        for ((topic, number), point) in points {
            list.add_partition_offset(topic, *number, Offset::Offset(point.first_to_read()))?;
        }
        self.0.assign(&list)
    }

    /// Returns how far each partition has been read. That also counts the markers that end transactions.
    pub fn positions(&self) -> KafkaResult<BTreeMap<Partition, i64>> {
        let positions = self.0.position()?.to_topic_map().into_iter();
        Ok(positions.filter_map(|(partition, position)| Some((partition, position.to_raw()?))).collect())
    }

    pub fn last_known_end(&self, (topic, number): &Partition) -> Option<i64> {
        native::last_known_end(self.0.client(), topic, *number)
    }
}

pub fn weight_bytes(record: &BorrowedMessage<'_>) -> usize {
    record.key_len() + record.payload_len() + RECORD_BYTES
}
