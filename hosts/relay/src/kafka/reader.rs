//! Reads topics, and a group's offsets, without joining the group.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use floodmark_common::report::Warnings;
use floodmark_common::signals;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::cluster::Cluster;
use super::offsets::{self, Noted, Partition, REQUEST_TIMEOUT};
use super::setback::{self, Setback};

const PAUSE: Duration = Duration::from_millis(50);

/// A consumer of committed records that joins no group.
pub struct Reader(BaseConsumer);

/// The record that a consumer would get next. At the partition's end it has no time.
#[derive(Debug, Clone, Copy)]
pub struct Next {
    pub offset: i64,
    pub timestamp_ms: Option<i64>,
}

impl Reader {
    pub fn open(cluster: &Cluster) -> Result<Self> {
        Self::of_group(cluster, &cluster.group)
    }

    pub fn of_group(cluster: &Cluster, group: &str) -> Result<Self> {
        let mut config = cluster.consumer_config();
        config.remove("group.instance.id").set("enable.partition.eof", "true").set("fetch.wait.max.ms", "10");
        Ok(Self(config.set("group.id", group).create()?))
    }

    /// A partition ends where its first open transaction begins.
    pub fn offsets(&self, partitions: &BTreeSet<Partition>, which: Offset) -> Result<BTreeMap<Partition, i64>> {
        offsets::seen_by(&self.0, partitions, which)
    }

    pub fn committed(&self, partitions: &BTreeSet<Partition>) -> Result<BTreeMap<Partition, Noted>> {
        offsets::committed(&self.0, partitions)
    }

    /// The broker refuses this while the group has members.
    pub fn commit(&self, offsets: &TopicPartitionList) -> Result<()> {
        self.0.commit(offsets, CommitMode::Sync).context("cannot set the group's offsets")
    }

    /// Reads partitions from their starts to their ends.
    pub fn read(
        &self,
        topic: &str,
        partitions: BTreeSet<i32>,
        mut take: impl FnMut(&BorrowedMessage<'_>) -> Result<()>,
    ) -> Result<()> {
        let starts = partitions.into_iter().map(|number| (number, Offset::Beginning));
        self.read_from(topic, starts.collect(), |record| take(record).map(|()| true))
    }

    /// Reads each partition to its end, or until `take` wants no more of it.
    pub fn read_from(
        &self,
        topic: &str,
        mut unread: BTreeMap<i32, Offset>,
        mut take: impl FnMut(&BorrowedMessage<'_>) -> Result<bool>,
    ) -> Result<()> {
        let mut assignment = TopicPartitionList::new();
        unread.iter().try_for_each(|(&number, &start)| assignment.add_partition_offset(topic, number, start))?;
        self.0.assign(&assignment)?;
        let mut last_heard = Instant::now();
        while !unread.is_empty() {
            signals::check()?;
            ensure!(last_heard.elapsed() < 3 * REQUEST_TIMEOUT, Setback(format!("the topic {topic} does not answer")));
            match self.0.poll(PAUSE) {
                None => continue,
                Some(Err(error)) if setback::is_about_connection(&error) => continue,
                Some(Err(KafkaError::PartitionEOF(number))) => _ = unread.remove(&number),
                Some(Err(error)) => return Err(error).with_context(|| format!("cannot read the topic {topic}")),
                Some(Ok(record)) if !unread.contains_key(&record.partition()) => continue,
                Some(Ok(record)) if take(&record)? => {}
                Some(Ok(record)) => _ = unread.remove(&record.partition()),
            }
            last_heard = Instant::now();
        }
        Ok(self.0.unassign()?)
    }

    /// Steps over markers and aborted records. An offset whose record has been deleted stays as it is.
    pub fn next_records(&self, offsets: &BTreeMap<Partition, i64>) -> Result<BTreeMap<Partition, Next>> {
        let partitions = offsets.keys().cloned().collect();
        let (starts, ends) = (self.offsets(&partitions, Offset::Beginning)?, self.offsets(&partitions, Offset::End)?);
        let (mut found, mut unread) = (BTreeMap::new(), BTreeMap::<_, BTreeMap<_, _>>::new());
        for (partition @ (topic, number), &offset) in offsets {
            let is_in_log = (starts[partition]..ends[partition]).contains(&offset);
            let offset_if_none = if is_in_log { ends[partition] } else { offset };
            found.insert(partition.clone(), Next { offset: offset_if_none, timestamp_ms: None });
            if is_in_log {
                unread.entry(topic).or_default().insert(*number, Offset::Offset(offset));
            }
        }
        for (topic, starts) in unread {
            self.read_from(topic, starts, |record| {
                let next = Next { offset: record.offset(), timestamp_ms: record.timestamp().to_millis() };
                found.insert((topic.clone(), record.partition()), next);
                Ok(false)
            })?;
        }
        Ok(found)
    }

    /// Returns where partitions end now, once no transaction below that is open, and hides what follows it.
    pub fn settled_ends(
        &self,
        cluster: &Cluster,
        partitions: &BTreeSet<Partition>,
    ) -> Result<BTreeMap<Partition, i64>> {
        let ends = cluster.offsets(partitions, Offset::End)?;
        let (began, mut warnings) = (Instant::now(), Warnings::default());
        while let Some(((topic, _), _)) = self.offsets(partitions, Offset::End)?.iter().find(|it| *it.1 < ends[it.0]) {
            signals::check()?;
            if began.elapsed() > REQUEST_TIMEOUT {
                warnings.warn("open", format_args!("waiting for an open transaction in {topic} to end"));
            }
            thread::sleep(PAUSE);
        }
        Ok(ends)
    }
}
