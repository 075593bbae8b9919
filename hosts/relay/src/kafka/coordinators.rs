//! Kafka makes its coordinators' topics at their first use. If it has too few brokers for that, clients only time out.

use anyhow::{Result, bail};
use floodmark_common::report::counted;

use super::admin;
use super::cluster::Cluster;

/// Each topic, the setting with its number of replicas, and any other that must be lowered with it.
const TOPICS: [(&str, &str, &str); 2] = [
    ("__consumer_offsets", "offsets.topic.replication.factor", ""),
    ("__transaction_state", "transaction.state.log.replication.factor", " and transaction.state.log.min.isr"),
];

/// Fails if the cluster shows that it cannot make one of those topics.
pub fn check(cluster: &Cluster) -> Result<()> {
    let existing = cluster.describe_each(&TOPICS.map(|(topic, ..)| topic.into()))?;
    if existing.len() == TOPICS.len() {
        return Ok(());
    }
    let brokers = cluster.brokers()?;
    let Some(&first) = brokers.first() else { return Ok(()) };
    let settings = admin::broker_settings(cluster, first)?;
    for (topic, setting, companion) in TOPICS.into_iter().filter(|(topic, ..)| !existing.contains_key(*topic)) {
        if let Some(factor) = settings.get(setting).filter(|it| it.parse().is_ok_and(|it: usize| it > brokers.len())) {
            bail!(
                "Kafka cannot make its topic {topic}: {setting} is {factor}, and the cluster has {}\n  \
                 start more brokers, or lower {setting}{companion} in the brokers' settings",
                counted(brokers.len() as u64, "broker")
            );
        }
    }
    Ok(())
}
