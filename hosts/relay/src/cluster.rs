//! Reaches a Kafka cluster, and asks it about topics and offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clap::builder::NonEmptyStringValueParser;
use floodmark_common::WrongUsage;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use crate::native::{self, Topic};
use crate::{names, properties};

/// How long the cluster may take over one request.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// The `--config` file may change these.
const DEFAULTS: [(&str, &str); 6] = [
    ("client.id", "floodmark"),
    ("compression.type", "lz4"),
    ("fetch.queue.backoff.ms", "10"),
    // The topic's own limit decides what is too large.
    ("message.max.bytes", "100000000"),
    ("reconnect.backoff.max.ms", "2000"),
    // The transaction of a relay that has died holds up its successor for this long.
    ("transaction.timeout.ms", "20000"),
];

/// A topic, and the number of one of its partitions.
pub type Partition = (String, i32);

/// The flags that name a group of relays.
#[derive(Debug, clap::Args)]
pub struct Address {
    /// The Kafka brokers to ask first
    #[arg(long, value_name = "HOST:PORT,...", required = false, requires = "group")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    brokers: String,

    /// The relays' consumer group
    #[arg(long, value_name = "NAME", required = false, requires = "brokers")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    group: String,

    /// Client settings, such as TLS and SASL, in a properties file as for kcat -F
    #[arg(long, short = 'F', value_name = "FILE", requires = "brokers")]
    config: Option<PathBuf>,

    /// The compacted topic that holds this group's state [default: floodmark-GROUP-state]
    #[arg(long, value_name = "TOPIC", requires = "brokers", value_parser = names::topic_name)]
    state_topic: Option<String>,
}

impl Address {
    /// Returns the name of the topic that holds the group's state.
    pub fn state_topic(&self) -> Result<String> {
        let default = || names::topic_name(&format!("floodmark-{}-state", self.group));
        let name = self.state_topic.clone().map_or_else(default, Ok);
        name.map_err(|cause| WrongUsage(format!("{cause}\n  pass --state-topic, or another --group")).into())
    }

    /// Returns the name of the topic that holds the group's history.
    pub fn history_topic(&self) -> Result<String> {
        let name = names::topic_name(&(self.state_topic()? + names::HISTORY_SUFFIX));
        name.map_err(|cause| WrongUsage(format!("{cause}\n  pass a shorter --state-topic")).into())
    }
}

pub struct Cluster {
    pub group: String,
    pub history_topic: String,
    config: ClientConfig,
    /// A consumer that reads no records, and sees each partition's true end, past any open transaction.
    probe: BaseConsumer<LastConnectionError>,
}

/// Keeps the last thing that went wrong with a connection, since a request only says that it timed out.
#[derive(Default)]
struct LastConnectionError(Mutex<Option<(Code, String)>>);

impl ClientContext for LastConnectionError {
    fn error(&self, error: KafkaError, reason: &str) {
        let code = error.rdkafka_error_code().filter(|&code| code != Code::AllBrokersDown);
        if let (Some(code), Ok(mut last)) = (code, self.0.lock()) {
            *last = Some((code, reason.into()));
        }
    }
}

impl ConsumerContext for LastConnectionError {}

impl Cluster {
    /// Fails unless a broker answers.
    pub fn connect(address: &Address) -> Result<Self> {
        let mut config = ClientConfig::new();
        config.extend(DEFAULTS.map(|(name, value)| (name.into(), value.into())));
        config.extend(default_authorities());
        config.extend(address.config.as_deref().map(properties::read).transpose()?.unwrap_or_default());
        config.set("bootstrap.servers", &address.brokers).set("allow.auto.create.topics", "false");
        let probe = config
            .clone()
            .set("isolation.level", "read_uncommitted")
            .create_with_context(LastConnectionError::default());
        let probe = probe.context("the client settings do not work")?;
        let cluster = Self { group: address.group.clone(), history_topic: address.history_topic()?, config, probe };

        let (state_topic, began) = (address.state_topic()?, Instant::now());
        while cluster.probe.fetch_metadata(Some(&state_topic), REQUEST_TIMEOUT / 5).is_err() {
            match cluster.last_connection_error() {
                Some((Code::Authentication, reason)) => bail!(
                    "the broker refused the login: {reason}\n  \
                     check sasl.mechanism, sasl.username and sasl.password in the --config file"
                ),
                Some((Code::SSL, reason)) => {
                    bail!("TLS failed: {reason}\n  check security.protocol and ssl.ca.location in the --config file")
                }
                last_error if began.elapsed() >= REQUEST_TIMEOUT => bail!(
                    "no broker answers at {}{}\n  check --brokers, and security.protocol in the --config file",
                    address.brokers,
                    last_error.map(|(_, reason)| format!(": {reason}")).unwrap_or_default()
                ),
                _ => {}
            }
        }
        Ok(cluster)
    }

    fn last_connection_error(&self) -> Option<(Code, String)> {
        while self.probe.poll(Duration::from_millis(1)).is_some() {}
        self.probe.context().0.lock().ok()?.clone()
    }

    pub fn config(&self) -> ClientConfig {
        self.config.clone()
    }

    /// Returns the settings of a consumer that reads only committed records, and never moves or commits by itself.
    pub fn consumer_config(&self) -> ClientConfig {
        let mut config = self.config();
        config.set("group.id", &self.group).set("isolation.level", "read_committed");
        config.set("enable.auto.commit", "false").set("auto.offset.reset", "error");
        config
    }

    pub fn topic_names(&self) -> Result<Vec<String>> {
        let metadata = self.probe.fetch_metadata(None, REQUEST_TIMEOUT).context("cannot list the topics")?;
        Ok(metadata.topics().iter().map(|topic| topic.name().into()).collect())
    }

    /// Describes each of the named topics that exists.
    pub fn describe<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<BTreeMap<String, Topic>> {
        let names = Vec::from_iter(names.into_iter().map(String::as_str).collect::<BTreeSet<_>>());
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        let answer = native::describe_topics(self.probe.client(), &names, REQUEST_TIMEOUT);
        let last_error = self.last_connection_error().map(|(_, reason)| format!(" ({reason})")).unwrap_or_default();
        let topics = answer.with_context(|| format!("no broker answers{last_error}"))?.into_iter();
        topics
            .filter(|(_, topic)| *topic != Err(Code::UnknownTopicOrPartition))
            .map(|(name, topic)| Ok((name.clone(), topic.with_context(|| format!("cannot look at the topic {name}"))?)))
            .collect()
    }

    /// Returns where the partitions begin, or where they end.
    pub fn offsets(&self, partitions: &BTreeSet<Partition>, which: Offset) -> Result<BTreeMap<Partition, i64>> {
        offsets_seen_by(&self.probe, partitions, which)
    }

    pub fn has_members(&self) -> Result<bool> {
        let groups =
            self.probe.fetch_group_list(Some(&self.group), REQUEST_TIMEOUT).context("cannot look at the group")?;
        Ok(groups.groups().iter().any(|group| !matches!(group.state(), "Empty" | "Dead")))
    }
}

/// The OpenSSL that is linked in knows nothing of where the system keeps its certificates, so librdkafka must probe.
/// A probe would override a location that the user has given OpenSSL in the environment.
fn default_authorities() -> Option<(String, String)> {
    let is_unset = |name| env::var_os(name).is_none_or(|value| value.is_empty());
    (is_unset("SSL_CERT_FILE") && is_unset("SSL_CERT_DIR")).then(|| ("ssl.ca.location".into(), "probe".into()))
}

/// For a consumer of committed records, a partition ends where its first open transaction begins.
pub fn offsets_seen_by<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    partitions: &BTreeSet<Partition>,
    which: Offset,
) -> Result<BTreeMap<Partition, i64>> {
    let found =
        consumer.offsets_for_times(list_of(partitions, which)?, REQUEST_TIMEOUT).context("cannot list offsets")?;
    let elements = found.elements();
    let offsets = elements.iter().map(|it| match (it.error(), it.offset()) {
        (Ok(()), Offset::Offset(offset)) => Ok(((it.topic().into(), it.partition()), offset)),
        (outcome, _) => Err(outcome.err().unwrap_or(KafkaError::OffsetFetch(Code::OffsetNotAvailable)))
            .with_context(|| format!("cannot list the offsets of {} partition {}", it.topic(), it.partition())),
    });
    offsets.collect()
}

pub fn list_of(partitions: &BTreeSet<Partition>, offset: Offset) -> Result<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    partitions.iter().try_for_each(|(topic, number)| list.add_partition_offset(topic, *number, offset))?;
    Ok(list)
}
