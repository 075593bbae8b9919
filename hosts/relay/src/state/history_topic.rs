//! The compacted topic that holds the chunks of a group's history. No takeover reads it.
//!
//! For each chunk, the state topic has a *pointer* under the same key: the partition and offset of the chunk's record.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use floodmark::store::{Space, value};
use floodmark_common::signals;
use floodmark_host::stores::Write;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::kafka::cluster::Cluster;
use crate::kafka::offsets::REQUEST_TIMEOUT;
use crate::kafka::setback::{self, Setback};

/// A replay goes on to the next chunks, so those that a fetch brings along are kept, up to this many.
const READ_AHEAD: usize = 32;
const MAX_FETCHED: usize = 8 * READ_AHEAD;
const PAUSE: Duration = Duration::from_millis(50);

/// A partition of the history topic, and an offset in it. This is part of the stored format.
pub type Pointer = (i32, i64);

pub fn is_chunk(key: &[u8]) -> bool {
    key.first() == Some(&(Space::History as u8))
}

/// Returns the step that stores a chunk's pointer in the state topic.
pub fn point_to(key: &[u8], pointer: Pointer) -> Write {
    value::put(key.into(), &pointer)
}

pub struct Chunks {
    topic: String,
    config: ClientConfig,
    /// Most relays never need one.
    consumer: Option<BaseConsumer>,
    fetched: HashMap<Pointer, Vec<u8>>,
}

impl Chunks {
    pub fn new(cluster: &Cluster) -> Self {
        let mut config = cluster.consumer_config();
        // A committed pointer shows that its chunk is committed, and another relay's open transaction must not hide it.
        config.remove("group.instance.id").set("isolation.level", "read_uncommitted");
        config.set("enable.partition.eof", "true").set("fetch.wait.max.ms", "10");
        config.set("queued.min.messages", READ_AHEAD.to_string());
        Self { topic: cluster.history_topic.clone(), config, consumer: None, fetched: HashMap::new() }
    }

    /// Returns what lies where a stored pointer says. The filter checks that this is the chunk of `key`.
    pub fn follow(&mut self, key: &[u8], pointer: &[u8]) -> Result<Option<Vec<u8>>> {
        let pointer = value::decode(key, pointer)?;
        if !self.fetched.contains_key(&pointer) {
            self.fetch(pointer).with_context(|| format!("cannot read the topic {}", self.topic))?;
        }
        Ok(self.fetched.remove(&pointer))
    }

    fn fetch(&mut self, (partition, offset): Pointer) -> Result<()> {
        if self.fetched.len() > MAX_FETCHED {
            self.fetched.clear();
        }
        let consumer = match &self.consumer {
            Some(consumer) => consumer,
            None => self.consumer.insert(self.config.create()?),
        };
        let mut assignment = TopicPartitionList::new();
        assignment.add_partition_offset(&self.topic, partition, Offset::Offset(offset))?;
        consumer.assign(&assignment)?;
        let (began, mut count) = (Instant::now(), 0);
        while count < READ_AHEAD {
            signals::check()?;
            ensure!(began.elapsed() < 3 * REQUEST_TIMEOUT, Setback("it does not answer".into()));
            match consumer.poll(if count == 0 { PAUSE } else { Duration::ZERO }) {
                None if count > 0 => break,
                None => {}
                Some(Err(error)) if setback::is_about_connection(&error) => {}
                Some(Err(error)) if is_past_the_end(&error) => break,
                Some(Err(error)) => return Err(error.into()),
                Some(Ok(record)) => {
                    self.fetched.extend(record.payload().map(|chunk| ((partition, record.offset()), chunk.into())));
                    count += 1;
                }
            }
        }
        Ok(consumer.unassign()?)
    }
}

fn is_past_the_end(error: &KafkaError) -> bool {
    use Code::{AutoOffsetReset, UnknownPartition, UnknownTopicOrPartition};
    matches!(
        error,
        KafkaError::PartitionEOF(_)
            | KafkaError::MessageConsumption(AutoOffsetReset | UnknownPartition | UnknownTopicOrPartition)
    )
}
