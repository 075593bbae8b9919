//! The transactional producer.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use floodmark_host::stores::Write;
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientContext, Message, Offset, TopicPartitionList};

use crate::cluster::{Cluster, Partition, REQUEST_TIMEOUT};
use crate::history_topic::{self, Pointer, is_chunk};
use crate::resume_point::ResumePoint;
use crate::setback::Setback;
use crate::state_topic::{StateTopic, StateTopics};

/// The id lasts as long as the process, so that a new producer ends the transaction that the last one left open.
static PROCESS_ID: LazyLock<String> = LazyLock::new(|| format!("{:016x}", RandomState::new().hash_one(())));

const PAUSE: Duration = Duration::from_millis(1);

pub type Outgoing<'a> = BaseRecord<'a, [u8], [u8]>;

/// A topic will never take what it was sent.
#[derive(Debug, thiserror::Error)]
#[error("the topic {topic} refuses it: {code}")]
pub struct Refusal {
    topic: String,
    code: Code,
}

pub struct Writer(BaseProducer<Deliveries>);

struct Deliveries {
    /// The failure that best says why a transaction cannot commit.
    failure: Mutex<Option<anyhow::Error>>,
    history_topic: String,
    /// Where the chunks of the history have landed, by their keys.
    pointers: Mutex<HashMap<Vec<u8>, Pointer>>,
}

impl Deliveries {
    fn new(cluster: &Cluster) -> Self {
        Self { failure: Mutex::default(), history_topic: cluster.history_topic.clone(), pointers: Mutex::default() }
    }

    fn failure(&self) -> MutexGuard<'_, Option<anyhow::Error>> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pointers(&self) -> MutexGuard<'_, HashMap<Vec<u8>, Pointer>> {
        self.pointers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, topic: &str, error: &KafkaError) {
        let mut failure = self.failure();
        match error.rdkafka_error_code().filter(is_refusal) {
            Some(code) => *failure = Some(Refusal { topic: topic.into(), code }.into()),
            None if failure.is_some() => {}
            None => *failure = Some(anyhow::Error::new(error.clone()).context(format!("cannot write to {topic}"))),
        }
    }
}

fn is_refusal(code: &Code) -> bool {
    use Code::{InvalidMessage, InvalidRecord, InvalidTimestamp, MessageBatchTooLarge, MessageSizeTooLarge};
    matches!(code, MessageSizeTooLarge | MessageBatchTooLarge | InvalidRecord | InvalidMessage | InvalidTimestamp)
}

impl ClientContext for Deliveries {}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        match result {
            Err((error, record)) => self.note(record.topic(), error),
            Ok(record) => {
                let is_chunk = |key: &&[u8]| is_chunk(key) && record.topic() == self.history_topic;
                if let Some(key) = record.key().filter(is_chunk).filter(|_| record.payload().is_some()) {
                    self.pointers().insert(key.into(), (record.partition(), record.offset()));
                }
            }
        }
    }
}

impl Writer {
    /// Ends any transaction that this relay has left open.
    pub fn start(cluster: &Cluster) -> Result<Self> {
        let mut config = cluster.config();
        let id = format!("floodmark-{}-{}", cluster.group, config.get("group.instance.id").unwrap_or(&PROCESS_ID));
        let producer = config.set("transactional.id", &id).create_with_context(Deliveries::new(cluster));
        let producer: BaseProducer<_> = producer.context("the client settings do not work")?;
        producer.init_transactions(REQUEST_TIMEOUT).with_context(|| format!("cannot begin transactions as {id}"))?;
        Ok(Self(producer))
    }

    /// Returns a writer whose records need no commit.
    pub fn without_transactions(cluster: &Cluster) -> Result<Self> {
        let mut config = cluster.config();
        config.set("message.timeout.ms", REQUEST_TIMEOUT.as_millis().to_string());
        Ok(Self(config.create_with_context(Deliveries::new(cluster)).context("the client settings do not work")?))
    }

    pub fn begin(&self) -> Result<()> {
        self.0.begin_transaction().context("cannot begin a transaction")
    }

    pub fn send(&self, mut record: Outgoing<'_>) -> Result<()> {
        loop {
            match self.0.send(record) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(Code::QueueFull), unsent)) if self.0.in_flight_count() > 0 => {
                    record = unsent;
                    self.0.poll(PAUSE);
                }
                Err((error, unsent)) => {
                    self.0.context().note(unsent.topic, &error);
                    return self.flush();
                }
            }
        }
    }

    /// Returns what the state topic has got in place of the history's chunks.
    pub fn send_state(&self, topics: &StateTopics, writes: &[Write]) -> Result<Vec<Write>> {
        let (chunks, others): (Vec<_>, Vec<_>) = writes.iter().partition(|(key, _)| is_chunk(key));
        self.send_to(&topics.state, others)?;
        topics.history.iter().try_for_each(|history| self.send_to(history, chunks.iter().copied()))?;
        if chunks.iter().any(|(_, chunk)| chunk.is_some()) {
            self.flush()?;
        }
        let landed = std::mem::take(&mut *self.0.context().pointers());
        let pointer = |(key, chunk): &Write| match (chunk, landed.get(key)) {
            (None, _) => Ok((key.clone(), None)),
            (_, Some(&pointer @ (_, 0..))) => Ok(history_topic::point_to(key, pointer)),
            _ => Err(Setback("the broker did not say where a chunk of the history has landed".into())),
        };
        let pointers = chunks.into_iter().map(pointer).collect::<Result<Vec<_>, _>>()?;
        self.send_to(&topics.state, &pointers)?;
        Ok(pointers)
    }

    fn send_to<'a>(&self, topic: &StateTopic, writes: impl IntoIterator<Item = &'a Write>) -> Result<()> {
        writes.into_iter().try_for_each(|(key, value)| {
            let record = Outgoing::to(&topic.name).partition(topic.home_of_key(key)?).key(key);
            self.send(Outgoing { payload: value.as_deref(), ..record })
        })
    }

    /// Waits until each record is written or has failed, which `transaction.timeout.ms` bounds.
    pub fn flush(&self) -> Result<()> {
        // The binding's own flush waits in steps of 100 ms.
        while self.0.in_flight_count() > 0 {
            self.0.poll(PAUSE);
        }
        self.0.context().failure().take().map_or(Ok(()), Err)
    }

    /// Commits the output with the state and the resume points that follow from it, if the group still honours `fence`.
    /// Returns what [`Writer::send_state`] does.
    pub fn commit_with<'a>(
        &self,
        topics: Option<&StateTopics>,
        state: &[Write],
        points: impl IntoIterator<Item = (&'a Partition, &'a ResumePoint)>,
        fence: &ConsumerGroupMetadata,
    ) -> Result<Vec<Write>> {
        let pointers = topics.map_or(Ok(Vec::new()), |topics| self.send_state(topics, state))?;
        // Whatever passes the fence is then in the log before the next owner looks for its end.
        self.flush()?;
        let mut offsets = TopicPartitionList::new();
        for ((topic, number), point) in points {
            let mut offset = offsets.add_partition(topic, *number);
            offset.set_offset(Offset::Offset(point.next))?;
            offset.set_metadata(point.note());
        }
        self.0
            .send_offsets_to_transaction(&offsets, fence, REQUEST_TIMEOUT)
            .context("the group did not take the offsets")?;
        self.commit().map(|()| pointers)
    }

    pub fn commit(&self) -> Result<()> {
        self.0.commit_transaction(REQUEST_TIMEOUT).context("cannot commit a transaction")
    }
}

impl Drop for Writer {
    /// Readers of the output would otherwise wait until an open transaction has timed out.
    fn drop(&mut self) {
        _ = self.flush();
        _ = self.0.abort_transaction(REQUEST_TIMEOUT / 5);
    }
}
