//! Creates topics, and reads their settings.

use std::pin::pin;
use std::task::{self, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::cluster::{Cluster, PATIENCE};
use super::native::Topic;
use super::setback::Setback;
use crate::report;

const AS_THE_BROKER_SAYS: TopicReplication<'_> = TopicReplication::Fixed(-1);
const PAUSE: Duration = Duration::from_millis(10);

/// Another relay may be first to create it, which is as good.
pub fn create(cluster: &Cluster, name: &String, partitions: i32, settings: &[(&str, &str)]) -> Result<Topic> {
    let topic = NewTopic { config: settings.into(), ..NewTopic::new(name, partitions, AS_THE_BROKER_SAYS) };
    let failure = || format!("cannot create the topic {name}");
    match block_on(client(cluster)?.create_topics([&topic], &options())).with_context(failure)?.pop() {
        Some(Err((_, Code::TopicAlreadyExists))) => {}
        Some(Err((_, code))) => return Err(code).with_context(failure),
        _ => report::say(format_args!("created the topic {name}")),
    }
    let began = Instant::now();
    loop {
        if let Some(topic) = cluster.describe([name])?.remove(name) {
            return Ok(topic);
        }
        ensure!(began.elapsed() < PATIENCE, Setback(format!("the new topic {name} has not reached every broker")));
        thread::sleep(PAUSE);
    }
}

/// Returns nothing if this user may not see the setting.
pub fn setting(cluster: &Cluster, topic: &str, name: &str) -> Result<Option<String>> {
    let answer = block_on(client(cluster)?.describe_configs([&ResourceSpecifier::Topic(topic)], &options()));
    let settings = answer.with_context(|| format!("cannot read the settings of {topic}"))?.pop().transpose()?;
    Ok(settings.and_then(|settings| settings.get(name)?.value.clone()))
}

fn client(cluster: &Cluster) -> Result<AdminClient<DefaultClientContext>> {
    Ok(cluster.config().create()?)
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(PATIENCE)).operation_timeout(Some(PATIENCE))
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
