//! Creates and widens topics, and reads settings.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::task::{self, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use floodmark_common::report;
use rdkafka::admin::{
    AdminClient, AdminOptions, ConfigResource, NewPartitions, NewTopic, OwnedResourceSpecifier, ResourceSpecifier,
    TopicReplication,
};
use rdkafka::client::DefaultClientContext;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::cluster::Cluster;
use super::native::Topic;
use super::offsets::REQUEST_TIMEOUT;
use super::setback::Setback;

/// A topic's or a broker's settings, by name.
pub type Settings = BTreeMap<String, String>;

const AS_THE_BROKER_SAYS: TopicReplication<'_> = TopicReplication::Fixed(-1);
const PAUSE: Duration = Duration::from_millis(10);

/// Creates a topic, unless another relay has just created it.
pub fn create(cluster: &Cluster, name: &String, partitions: i32, settings: &[(&str, &str)]) -> Result<Topic> {
    let topic = NewTopic { config: settings.into(), ..NewTopic::new(name, partitions, AS_THE_BROKER_SAYS) };
    let failure = || format!("cannot create the topic {name}");
    match block_on(client(cluster)?.create_topics([&topic], &options())).with_context(failure)?.pop() {
        Some(Err((_, Code::TopicAlreadyExists))) => {}
        Some(Err((_, code))) => return Err(code).with_context(failure),
        _ => report::say(format_args!("created the topic {name}")),
    }
    wait_for_partitions(cluster, name, 1)
}

/// Gives a topic this many partitions, unless another relay has just done so.
pub fn widen(cluster: &Cluster, name: &String, partitions: i32) -> Result<Topic> {
    let wanted = NewPartitions::new(name, partitions.try_into()?);
    let failure = || format!("cannot add partitions to the topic {name}");
    match block_on(client(cluster)?.create_partitions([&wanted], &options())).with_context(failure)?.pop() {
        Some(Err((_, Code::InvalidPartitions))) => {}
        Some(Err((_, code))) => return Err(code).with_context(failure),
        _ => report::say(format_args!("the topic {name} now has {partitions} partitions")),
    }
    wait_for_partitions(cluster, name, partitions)
}

fn wait_for_partitions(cluster: &Cluster, name: &String, partitions: i32) -> Result<Topic> {
    let began = Instant::now();
    loop {
        if let Some(topic) = cluster.describe([name])?.remove(name).filter(|it| it.partitions >= partitions) {
            return Ok(topic);
        }
        ensure!(began.elapsed() < REQUEST_TIMEOUT, Setback(format!("the topic {name} has not reached every broker")));
        thread::sleep(PAUSE);
    }
}

/// Returns the settings of each of the topics whose settings this user may see.
pub fn settings<'a>(
    cluster: &Cluster,
    topics: impl IntoIterator<Item = &'a String>,
) -> Result<BTreeMap<String, Settings>> {
    let topics: BTreeSet<_> = topics.into_iter().collect();
    let asked: Vec<_> = topics.into_iter().map(|topic| ResourceSpecifier::Topic(topic)).collect();
    if asked.is_empty() {
        return Ok(BTreeMap::new());
    }
    let answers =
        block_on(client(cluster)?.describe_configs(&asked, &options())).context("cannot read topics' settings")?;
    // The binding gives a topic that is refused no error, and no entries.
    let seen = answers.into_iter().flatten().filter(|answer| !answer.entries.is_empty());
    let named = seen.filter_map(|answer| {
        let OwnedResourceSpecifier::Topic(topic) = &answer.specifier else { return None };
        Some((topic.clone(), by_name(answer)))
    });
    Ok(named.collect())
}

/// Returns none if this user may not see them.
pub fn broker_settings(cluster: &Cluster, broker: i32) -> Result<Settings> {
    let answers = block_on(client(cluster)?.describe_configs(&[ResourceSpecifier::Broker(broker)], &options()));
    Ok(answers.into_iter().flatten().flatten().flat_map(by_name).collect())
}

fn by_name(answer: ConfigResource) -> Settings {
    answer.entries.into_iter().filter_map(|entry| Some((entry.name, entry.value?))).collect()
}

fn client(cluster: &Cluster) -> Result<AdminClient<DefaultClientContext>> {
    Ok(cluster.config().create()?)
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(REQUEST_TIMEOUT)).operation_timeout(Some(REQUEST_TIMEOUT))
}

/// The client's own thread does the work, so these few requests need no executor.
fn block_on<T>(request: impl Future<Output = T>) -> T {
    let mut request = pin!(request);
    loop {
        match request.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => return answer,
            Poll::Pending => thread::sleep(PAUSE),
        }
    }
}
