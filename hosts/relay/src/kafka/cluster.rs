//! Reaches a Kafka cluster, and asks it about topics and offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, ClientContext, Offset};

use super::address::Address;
use super::names;
use super::native::{self, Topic};
use super::offsets::{self, Partition, REQUEST_TIMEOUT};
use super::properties::BROKERS;

/// The user's settings may change these.
const DEFAULTS: [(&str, &str); 7] = [
    ("client.id", "floodmark"),
    ("compression.type", "lz4"),
    ("fetch.queue.backoff.ms", "10"),
    // A transaction waits this out twice, for its output and for its state.
    ("linger.ms", "1"),
    // The topic's own limit decides what is too large.
    ("message.max.bytes", "100000000"),
    ("reconnect.backoff.max.ms", "2000"),
    // The transaction of a relay that has died holds up its successor for this long.
    ("transaction.timeout.ms", "20000"),
];

pub struct Cluster {
    pub group: String,
    pub state_topic: String,
    pub history_topic: String,
    pub map_topic: String,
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
        config.extend(address.client_settings()?);
        config.set("allow.auto.create.topics", "false");
        let probe = config
            .clone()
            .set("isolation.level", "read_uncommitted")
            .create_with_context(LastConnectionError::default());
        let probe = probe.context("the client settings do not work")?;
        let cluster = Self {
            group: address.group.clone(),
            state_topic: address.state_topic()?,
            history_topic: address.topic_beside_state(names::HISTORY_SUFFIX)?,
            map_topic: address.topic_beside_state(names::MAP_SUFFIX)?,
            config,
            probe,
        };

        let began = Instant::now();
        while cluster.probe.fetch_metadata(Some(&cluster.state_topic), REQUEST_TIMEOUT / 5).is_err() {
            match cluster.last_connection_error() {
                Some((Code::Authentication, reason)) => bail!(
                    "the broker refused the login: {reason}\n  \
                     check sasl.mechanism, sasl.username and sasl.password"
                ),
                Some((Code::SSL, reason)) => {
                    bail!("TLS failed: {reason}\n  check security.protocol and ssl.ca.location")
                }
                last_error if began.elapsed() >= REQUEST_TIMEOUT => bail!(
                    "no broker answers at {}{}\n  check --brokers, and security.protocol",
                    cluster.config.get(BROKERS).unwrap_or_default(),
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

    pub fn transaction_timeout(&self) -> Duration {
        let given = self.config.get("transaction.timeout.ms").and_then(|it| it.parse().ok());
        given.map_or(REQUEST_TIMEOUT, Duration::from_millis)
    }

    /// Returns each topic that this user may see, with its number of partitions.
    pub fn topics(&self) -> Result<Vec<(String, i32)>> {
        let metadata = self.probe.fetch_metadata(None, REQUEST_TIMEOUT).context("cannot list the topics")?;
        Ok(metadata.topics().iter().map(|topic| (topic.name().into(), topic.partitions().len() as i32)).collect())
    }

    /// Returns the ids of the brokers that are up.
    pub fn brokers(&self) -> Result<Vec<i32>> {
        let metadata = self.probe.fetch_metadata(Some(&self.state_topic), REQUEST_TIMEOUT);
        Ok(metadata.context("cannot list the brokers")?.brokers().iter().map(|broker| broker.id()).collect())
    }

    /// Describes each of the named topics that exists.
    pub fn describe<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<BTreeMap<String, Topic>> {
        self.describe_each(names)?.into_iter().map(|(name, topic)| Ok((name, topic?))).collect()
    }

    /// The same, with an error of its own for each topic that is refused.
    pub fn describe_each<'a>(
        &self,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Result<BTreeMap<String, Result<Topic>>> {
        let names = Vec::from_iter(names.into_iter().map(String::as_str).collect::<BTreeSet<_>>());
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        let answer = native::describe_topics(self.probe.client(), &names, REQUEST_TIMEOUT);
        let topics = answer.with_context(|| {
            let last_error = self.last_connection_error().map(|(_, reason)| format!(" ({reason})"));
            format!("no broker answers{}", last_error.unwrap_or_default())
        })?;
        // The probe's errors would otherwise pile up.
        while self.probe.poll(Duration::ZERO).is_some() {}
        Ok(topics
            .into_iter()
            .filter(|(_, topic)| *topic != Err(Code::UnknownTopicOrPartition))
            .map(|(name, topic)| (name.clone(), topic.with_context(|| format!("cannot look at the topic {name}"))))
            .collect())
    }

    /// Returns where the partitions begin, or where they end.
    pub fn offsets(&self, partitions: &BTreeSet<Partition>, which: Offset) -> Result<BTreeMap<Partition, i64>> {
        offsets::seen_by(&self.probe, partitions, which)
    }

    pub fn has_members(&self, group: &str) -> Result<bool> {
        let groups = self.probe.fetch_group_list(Some(group), REQUEST_TIMEOUT).context("cannot look at the group")?;
        Ok(groups.groups().iter().any(|group| !matches!(group.state(), "Empty" | "Dead")))
    }
}

/// The OpenSSL that is linked in knows nothing of where the system keeps its certificates, so librdkafka must probe.
/// A probe would override a location that the user has given OpenSSL in the environment.
fn default_authorities() -> Option<(String, String)> {
    let is_unset = |name| env::var_os(name).is_none_or(|value| value.is_empty());
    (is_unset("SSL_CERT_FILE") && is_unset("SSL_CERT_DIR")).then(|| ("ssl.ca.location".into(), "probe".into()))
}
