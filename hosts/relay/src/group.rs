//! Membership of the consumer group, and the records that it brings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata};
use rdkafka::error::KafkaResult;
use rdkafka::message::BorrowedMessage;
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use crate::cluster::{self, Cluster, Partition, REQUEST_TIMEOUT};
use crate::native;
use crate::resume_point::{Committed, ResumePoint};
use crate::setback::{self, Setback};
use crate::topics::Inputs;

const MAX_BATCH_RECORDS: usize = 20_000;
const MAX_BATCH_BYTES: usize = 16 << 20;

/// How long a batch waits for more records.
const LINGER: Duration = Duration::from_millis(50);

pub struct Member(BaseConsumer<Rebalances>);

pub enum Rebalance {
    Assigned(Assignment),
    Revoked,
}

pub struct Assignment {
    pub partitions: BTreeSet<Partition>,
    /// Names the generation that gave the partitions. The broker refuses a transaction of an older generation.
    pub fence: ConsumerGroupMetadata,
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
    let fence = consumer.group_metadata().filter(|_| native::has_generation(consumer.client()));
    let fence = fence.ok_or_else(|| Setback("the group has moved on without this relay".into()))?;
    let partitions = partitions.elements().iter().map(|it| (it.topic().into(), it.partition())).collect();
    Ok(Rebalance::Assigned(Assignment { partitions, fence }))
}

impl Member {
    pub fn join(cluster: &Cluster, inputs: &Inputs) -> Result<Self> {
        let mut config = cluster.consumer_config();
        // Under this protocol each generation begins with an assignment, and so with a fresh fence.
        config.set("group.protocol", "classic").set("partition.assignment.strategy", "roundrobin");
        let consumer: BaseConsumer<_> = config.create_with_context(Rebalances::default())?;
        let member = Self(consumer);
        if !inputs.is_empty() {
            member.subscribe(inputs)?;
        }
        Ok(member)
    }

    /// Joins the group, or joins it again. If this member leads the group, a rebalance follows.
    pub fn subscribe(&self, inputs: &Inputs) -> KafkaResult<()> {
        self.0.subscribe(&Vec::from_iter(inputs.keys().map(String::as_str)))
    }

    /// Returns the partitions that all the group's members have, unless it is in the middle of a rebalance.
    ///
    /// After a broker's restart, a client can wait for good on the coordinator that it has cached. A member's client
    /// is made anew after each setback, so the member is asked.
    pub fn assigned_to_any(&self, group: &str) -> Result<Option<BTreeSet<Partition>>> {
        native::assigned_partitions(self.0.client(), group, REQUEST_TIMEOUT).context("cannot look at the group")
    }

    /// Returns the next records. Discard them if [`Self::take_rebalance`] then returns a rebalance.
    pub fn gather(&self) -> Result<Vec<BorrowedMessage<'_>>> {
        let (mut records, mut bytes, deadline) = (Vec::new(), 0, Instant::now() + LINGER);
        while records.len() < MAX_BATCH_RECORDS && bytes < MAX_BATCH_BYTES {
            match self.0.poll(deadline.saturating_duration_since(Instant::now())) {
                None => break,
                Some(Err(error)) if setback::is_about_connection(&error) => {}
                Some(record) => {
                    let record = record.context("cannot read the input")?;
                    bytes += record.key_len() + record.payload_len();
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
        let found = self.0.committed_offsets(cluster::list_of(partitions, Offset::Invalid)?, 3 * REQUEST_TIMEOUT);
        let found = found.context("cannot read the group's offsets")?;
        ensure!(found.count() == partitions.len(), Setback("the group's offsets are incomplete".into()));
        let mut committed = BTreeMap::new();
        for it in found.elements() {
            it.error().context("cannot read the group's offsets")?;
            if let Offset::Offset(offset) = it.offset() {
                committed.insert((it.topic().into(), it.partition()), Committed::parse(offset, it.metadata()));
            }
        }
        Ok(committed)
    }

    pub fn read_from(&self, points: &BTreeMap<Partition, ResumePoint>) -> KafkaResult<()> {
        let mut list = TopicPartitionList::new();
        for ((topic, number), point) in points {
            list.add_partition_offset(topic, *number, Offset::Offset(point.first_to_read()))?;
        }
        self.0.assign(&list)
    }

    /// Returns how many offsets each partition has left, where that is known.
    pub fn lag(&self, points: &BTreeMap<Partition, ResumePoint>) -> KafkaResult<BTreeMap<Partition, i64>> {
        // The consumer's position also counts the markers that end transactions.
        let positions = self.0.position()?.to_topic_map();
        let lag = |(partition, point): (&Partition, &ResumePoint)| {
            let end = native::last_known_end(self.0.client(), &partition.0, partition.1)?;
            let position = positions.get(partition).and_then(|it| it.to_raw()).unwrap_or(0).max(point.next);
            Some((partition.clone(), (end - position).max(0)))
        };
        Ok(points.iter().filter_map(lag).collect())
    }
}
