//! The compacted topics that hold a group's state. Each record is one key and value of the store.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use floodmark::dedup::partition_of_key;
use floodmark_host::stores::{Store, Write};
use rdkafka::{Message, Offset};
use xxhash_rust::xxh3::xxh3_64;

use super::history_topic::{self, is_chunk};
use super::pieces::{self, RECORD_BYTES};
use crate::kafka::admin;
use crate::kafka::cluster::Cluster;
use crate::kafka::offsets;
use crate::kafka::reader::Reader;
use crate::kafka::setback::{self, Setback};
use crate::kafka::writer::{self, Outgoing, Writer};

const PARTITIONS: i32 = 8;

/// Only closed segments are compacted, so small ones keep a restore short. Confluent Cloud allows none smaller.
pub const SEGMENT_BYTES: &str = "52428800";

const WRITES_PER_PAGE: usize = 1_000;

/// A group's state topic and, unless the group keeps no history, its history topic.
pub struct StateTopics {
    pub state: StateTopic,
    history: Option<StateTopic>,
}

impl StateTopics {
    /// A history that is no longer wanted is still found, so that its chunks can be deleted.
    pub fn find_or_create(cluster: &Cluster, keeps_history: bool) -> Result<Self> {
        let state = StateTopic::find_or_create(cluster, &cluster.state_topic)?;
        if !keeps_history {
            return Self::beside(cluster, state);
        }
        let history = StateTopic::find_or_create(cluster, &cluster.history_topic);
        Ok(Self { state, history: Some(history.context("the history needs a topic, unless you pass --history 0")?) })
    }

    /// A user who keeps no history needs no right to that topic.
    pub fn beside(cluster: &Cluster, state: StateTopic) -> Result<Self> {
        match StateTopic::find(cluster, &cluster.history_topic) {
            Err(error) if setback::is_denial(&error) => Ok(Self { state, history: None }),
            history => Ok(Self { state, history: history? }),
        }
    }

    /// Returns a writer whose batches both topics take.
    pub fn writer(&self, cluster: &Cluster) -> Result<Writer> {
        let limit = self.history.iter().fold(self.state.max_batch_bytes, |limit, it| limit.min(it.max_batch_bytes));
        // Compression can make a batch a little longer.
        Writer::start(cluster, limit - limit / 16)
    }

    /// Returns what the state topic has got in place of the history's chunks.
    pub fn send(&self, writer: &Writer, writes: &[Write]) -> Result<Vec<Write>> {
        let (chunks, others): (Vec<_>, Vec<_>) = writes.iter().partition(|(key, _)| is_chunk(key));
        others.into_iter().try_for_each(|write| writer.send(self.state.record_of(write)?))?;
        let Some(history) = self.history.as_ref().filter(|_| !chunks.is_empty()) else {
            chunks.into_iter().try_for_each(|(key, _)| writer.send(self.state.record_of(&(key.clone(), None))?))?;
            return Ok(Vec::new());
        };
        chunks.iter().try_for_each(|write| writer.send_tracked(history.record_of(write)?))?;
        let pointers = Vec::from_iter(chunks.into_iter().zip(writer.landings()?).map(|((key, chunk), landing)| {
            if chunk.is_some() { history_topic::point_to(key, landing) } else { (key.clone(), None) }
        }));
        pointers.iter().try_for_each(|write| writer.send(self.state.record_of(write)?))?;
        Ok(pointers)
    }
}

pub struct StateTopic {
    name: String,
    partitions: i32,
    max_batch_bytes: usize,
}

impl StateTopic {
    pub fn find(cluster: &Cluster, name: &String) -> Result<Option<Self>> {
        let found = cluster.describe([name])?.remove(name);
        Ok(found.map(|it| Self { name: name.clone(), partitions: it.partitions, max_batch_bytes: RECORD_BYTES }))
    }

    fn find_or_create(cluster: &Cluster, name: &String) -> Result<Self> {
        let (found, wanted) =
            (Self::find(cluster, name)?, [("cleanup.policy", "compact"), ("segment.bytes", SEGMENT_BYTES)]);
        let partitions = match &found {
            Some(topic) => topic.partitions,
            None => admin::create(cluster, name, PARTITIONS, &wanted)?.partitions,
        };
        let settings = admin::settings(cluster, [name])?.remove(name).unwrap_or_default();
        let Some(policy) = settings.get("cleanup.policy") else {
            ensure!(found.is_some(), Setback(format!("the topic {name} has not reached every broker")));
            bail!("cannot read the settings of the state topic {name}\n  grant DescribeConfigs on it");
        };
        ensure!(
            policy == "compact",
            "the state topic {name} has cleanup.policy={policy}, so Kafka would delete state that is in use\n  \
             set cleanup.policy=compact, or pass another --state-topic"
        );
        let max_batch_bytes = settings.get("max.message.bytes").and_then(|it| it.parse().ok()).unwrap_or(RECORD_BYTES);
        ensure!(
            max_batch_bytes >= RECORD_BYTES,
            "the state topic {name} has max.message.bytes={max_batch_bytes}\n  raise that to {RECORD_BYTES} or more"
        );
        Ok(Self { name: name.clone(), partitions, max_batch_bytes })
    }

    pub fn is_unwritten(&self, cluster: &Cluster) -> Result<bool> {
        let ends = cluster.offsets(&offsets::partitions_of([(&self.name, self.partitions)]), Offset::End)?;
        Ok(ends.values().all(|&end| end == 0))
    }

    fn record_of<'a>(&'a self, (key, value): &'a Write) -> Result<Outgoing<'a>> {
        let record = writer::record_for(&self.name).partition(self.home_of_key(key)?).key(key.as_slice());
        Ok(Outgoing { payload: value.as_deref(), ..record })
    }

    /// Returns the partition of this topic in which a key belongs.
    fn home_of_key(&self, key: &[u8]) -> Result<i32> {
        let name = &self.name;
        let (topic, number) = owner_of(key).with_context(|| {
            format!("the topic {name} holds a record that is no relay's state\n  pass another --state-topic")
        })?;
        Ok(self.home_of(topic, number))
    }

    /// This mapping is part of the stored format.
    pub fn home_of(&self, topic: &str, number: i32) -> i32 {
        (xxh3_64(topic.as_bytes()).wrapping_add(number as u64) % self.partitions as u64) as i32
    }

    pub fn all_homes(&self) -> BTreeSet<i32> {
        (0..self.partitions).collect()
    }

    /// Copies the keys that are wanted, of those in `homes`, into `store`.
    pub fn copy(
        &self,
        cluster: &Cluster,
        homes: BTreeSet<i32>,
        store: &mut dyn Store,
        mut is_wanted: impl FnMut(&[u8]) -> bool,
    ) -> Result<()> {
        let (name, reader, mut page) = (&self.name, Reader::open(cluster)?, Vec::<Write>::new());
        // A former owner's transaction may yet commit.
        reader.settled_ends(cluster, &homes.iter().map(|&home| (name.clone(), home)).collect())?;
        reader.read(name, homes, |record| {
            let key = record.key().unwrap_or_default();
            ensure!(
                self.home_of_key(key)? == record.partition(),
                "the state topic {name} has gained partitions since it was written\n  \
                 delete it; that can let repeats through, and loses no change"
            );
            page.extend(is_wanted(pieces::whole_key(key)).then(|| (key.into(), record.payload().map(Vec::from))));
            if page.len() == WRITES_PER_PAGE {
                store.write(std::mem::take(&mut page))?;
            }
            Ok(())
        })?;
        Ok(store.write(page)?)
    }
}

/// Returns the input partition whose state a key holds.
pub fn owner_of(key: &[u8]) -> Option<(&str, i32)> {
    let (topic, number) = partition_of_key(pieces::whole_key(key))?;
    Some((topic, number?.try_into().ok()?))
}
