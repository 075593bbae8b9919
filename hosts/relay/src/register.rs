//! The names of all the topics that any relay of the cluster writes, or has written. No pattern may take them.
//!
//! A relay enters a name before it creates or writes that topic. So whoever lists the topics, and reads the register
//! afterwards, misses no output.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use rdkafka::{Message, Offset};

use crate::kafka::admin;
use crate::kafka::cluster::Cluster;
use crate::kafka::names::REGISTER_TOPIC;
use crate::kafka::offsets::Partition;
use crate::kafka::reader::Reader;
use crate::kafka::writer::{self, Writer};

/// What the register's topic held when it was last read. A record's key is a name, and its value the group.
#[derive(Debug, Default)]
pub struct Register {
    names: BTreeSet<String>,
    ends: BTreeMap<Partition, i64>,
}

impl Register {
    pub fn holds(&self, topic: &str) -> bool {
        self.names.contains(topic)
    }

    /// Reads the register's topic again, if the topic has changed.
    pub fn refresh(&mut self, cluster: &Cluster) -> Result<()> {
        let name = REGISTER_TOPIC.to_owned();
        let Some(topic) = cluster.describe([&name])?.remove(&name) else { return Ok(()) };
        let ends = cluster.offsets(&(0..topic.partitions).map(|it| (name.clone(), it)).collect(), Offset::End)?;
        if ends == self.ends {
            return Ok(());
        }
        let mut names = BTreeSet::new();
        Reader::open(cluster)?.read(REGISTER_TOPIC, (0..topic.partitions).collect(), |record| {
            let name = String::from_utf8_lossy(record.key().unwrap_or_default()).into_owned();
            _ = if record.payload().is_some() { names.insert(name) } else { names.remove(&name) };
            Ok(())
        })?;
        *self = Self { names, ends };
        Ok(())
    }

    pub fn enter<'a>(&mut self, cluster: &Cluster, names: impl Iterator<Item = &'a String>) -> Result<()> {
        self.refresh(cluster)?;
        let unknown: Vec<_> = names.filter(|name| !self.holds(name)).collect();
        if unknown.is_empty() {
            return Ok(());
        }
        if self.ends.is_empty() {
            admin::create(cluster, &REGISTER_TOPIC.into(), 1, &[("cleanup.policy", "compact")])?;
        }
        let writer = Writer::without_transactions(cluster)?;
        let entry = |name: &'a String| {
            writer::record_for(REGISTER_TOPIC).key(name.as_bytes()).payload(cluster.group.as_bytes())
        };
        let sent = unknown.into_iter().try_for_each(|name| writer.send(entry(name)));
        sent.and_then(|()| writer.flush()).context("cannot enter the outputs")
    }
}
