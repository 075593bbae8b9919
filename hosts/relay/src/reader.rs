//! Reads one of the relays' own topics from its start to its end.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use floodmark_common::signals;
use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::BorrowedMessage;

use crate::cluster::{self, Cluster, REQUEST_TIMEOUT};
use crate::setback::{self, Setback};

const PAUSE: Duration = Duration::from_millis(50);

/// A consumer of committed records that joins no group.
pub struct Reader(pub BaseConsumer);

impl Reader {
    pub fn open(cluster: &Cluster) -> Result<Self> {
        let mut config = cluster.consumer_config();
        config.remove("group.instance.id").set("enable.partition.eof", "true").set("fetch.wait.max.ms", "10");
        Ok(Self(config.create()?))
    }

    pub fn read(
        &self,
        topic: &str,
        mut unread: BTreeSet<i32>,
        mut take: impl FnMut(&BorrowedMessage<'_>) -> Result<()>,
    ) -> Result<()> {
        let partitions = unread.iter().map(|&number| (topic.into(), number)).collect();
        self.0.assign(&cluster::list_of(&partitions, Offset::Beginning)?)?;
        let mut last_heard = Instant::now();
        while !unread.is_empty() {
            signals::check()?;
            ensure!(last_heard.elapsed() < 3 * REQUEST_TIMEOUT, Setback(format!("the topic {topic} does not answer")));
            match self.0.poll(PAUSE) {
                None => continue,
                Some(Err(error)) if setback::is_about_connection(&error) => continue,
                Some(Err(KafkaError::PartitionEOF(number))) => _ = unread.remove(&number),
                Some(Err(error)) => return Err(error).with_context(|| format!("cannot read the topic {topic}")),
                Some(Ok(record)) => take(&record)?,
            }
            last_heard = Instant::now();
        }
        Ok(())
    }
}
