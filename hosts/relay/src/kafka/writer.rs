//! The transactional producer.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientContext, Message, TopicPartitionList};

use super::cluster::Cluster;
use super::offsets::REQUEST_TIMEOUT;
use super::setback::Setback;

/// The id lasts as long as the process, so that a new producer ends the transaction that the last one left open.
static PROCESS_ID: LazyLock<String> = LazyLock::new(|| format!("{:016x}", RandomState::new().hash_one(())));

const PAUSE: Duration = Duration::from_millis(1);
const UNTRACKED: usize = usize::MAX;

/// librdkafka's own `batch.size`.
const BATCH_BYTES: usize = 1_000_000;

/// The number is its place among the records that are tracked.
pub type Outgoing<'a> = BaseRecord<'a, [u8], [u8], usize>;

/// A partition of the topic that a record was sent to, and the record's offset there.
pub type Landing = (i32, i64);

pub fn record_for(topic: &str) -> Outgoing<'_> {
    Outgoing::with_opaque_to(topic, UNTRACKED)
}

/// A topic will never take what it was sent.
#[derive(Debug, thiserror::Error)]
#[error("the topic {topic} refuses it: {code}")]
pub struct Refusal {
    topic: String,
    code: Code,
}

/// Names the generation of the group that gave a relay its partitions. The broker refuses offsets of an older one.
pub type Fence = Arc<ConsumerGroupMetadata>;

pub struct Writer(Arc<BaseProducer<Deliveries>>);

#[derive(Default)]
struct Deliveries(Mutex<Reports>);

#[derive(Default)]
struct Reports {
    /// The failure that best says why a transaction cannot commit.
    failure: Option<anyhow::Error>,
    landings: Vec<Landing>,
}

impl Deliveries {
    fn reports(&self) -> MutexGuard<'_, Reports> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, topic: &str, error: &KafkaError) {
        let failure = &mut self.reports().failure;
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
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, place: usize) {
        match result {
            Err((error, record)) => self.note(record.topic(), error),
            Ok(_) if place == UNTRACKED => {}
            Ok(record) => {
                self.reports()
                    .landings
                    .get_mut(place)
                    .into_iter()
                    .for_each(|it| *it = (record.partition(), record.offset()));
            }
        }
    }
}

impl Writer {
    /// Ends any transaction that this relay has left open.
    pub fn start(cluster: &Cluster, max_batch_bytes: usize) -> Result<Self> {
        let mut config = cluster.config();
        let id = format!("floodmark-{}-{}", cluster.group, config.get("group.instance.id").unwrap_or(&PROCESS_ID));
        let batch_bytes = config.get("batch.size").and_then(|it| it.parse().ok()).unwrap_or(BATCH_BYTES);
        config.set("transactional.id", &id).set("batch.size", batch_bytes.min(max_batch_bytes).to_string());
        let producer = config.create_with_context(Deliveries::default());
        let producer: BaseProducer<_> = producer.context("the client settings do not work")?;
        producer.init_transactions(REQUEST_TIMEOUT).map_err(|error| {
            let cause = match &error {
                KafkaError::Transaction(cause) if cause.code() == Code::OperationTimedOut => {
                    ", for want of a coordinator, as when fewer brokers are up than \
                     transaction.state.log.replication.factor or its min.isr"
                }
                _ => "",
            };
            anyhow::Error::new(error).context(format!("cannot begin transactions as {id}{cause}"))
        })?;
        Ok(Self(producer.into()))
    }

    /// Returns a writer whose records need no commit.
    pub fn without_transactions(cluster: &Cluster) -> Result<Self> {
        let mut config = cluster.config();
        config.set("message.timeout.ms", REQUEST_TIMEOUT.as_millis().to_string());
        let producer = config.create_with_context(Deliveries::default());
        Ok(Self(Arc::new(producer.context("the client settings do not work")?)))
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

    /// Sends a record whose place [`Self::landings`] will give.
    pub fn send_tracked(&self, record: Outgoing<'_>) -> Result<()> {
        let place = {
            let landings = &mut self.0.context().reports().landings;
            landings.push((-1, -1));
            landings.len() - 1
        };
        self.send(Outgoing { delivery_opaque: place, ..record })
    }

    /// Flushes, and returns where each tracked record since the last call has landed.
    pub fn landings(&self) -> Result<Vec<Landing>> {
        self.flush()?;
        let landings = std::mem::take(&mut self.0.context().reports().landings);
        let are_known = landings.iter().all(|&(_, offset)| offset >= 0);
        ensure!(are_known, Setback("the broker did not say where a record has landed".into()));
        Ok(landings)
    }

    /// Waits until each record is written or has failed, which `transaction.timeout.ms` bounds.
    pub fn flush(&self) -> Result<()> {
        // The binding's own flush waits in steps of 100 ms.
        while self.0.in_flight_count() > 0 {
            self.0.poll(PAUSE);
        }
        let Some(failure) = self.0.context().reports().failure.take() else { return Ok(()) };
        // A transaction that has failed as a whole only purges its records. Its next call gives the cause.
        match (!failure.is::<Refusal>()).then(|| self.0.begin_transaction()) {
            Some(Err(KafkaError::Transaction(cause))) if cause.txn_requires_abort() => {
                Err(KafkaError::Transaction(cause)).context("a transaction has failed")
            }
            _ => Err(failure),
        }
    }

    /// Commits all that has been sent with the group's offsets, if the group still honours `fence`.
    pub fn commit_with(&self, offsets: TopicPartitionList, fence: &Fence) -> Result<()> {
        // Whatever passes the fence is then in the log before the next owner looks for its end.
        self.flush()?;
        self.send_offsets(offsets, fence.clone()).context("the group did not take the offsets")?;
        self.commit()
    }

    /// librdkafka ignores this call's timeout if the group's coordinator has died (its issues 5456 and 5511). So a
    /// thread makes it, and may be left behind. It commits nothing, and the next writer ends its transaction.
    fn send_offsets(&self, offsets: TopicPartitionList, fence: Fence) -> Result<()> {
        let (producer, (answer, answered)) = (self.0.clone(), mpsc::channel());
        thread::Builder::new()
            .spawn(move || _ = answer.send(producer.send_offsets_to_transaction(&offsets, &fence, REQUEST_TIMEOUT)))?;
        Ok(answered.recv_timeout(REQUEST_TIMEOUT).map_err(|_| Setback("its coordinator does not answer".into()))??)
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
