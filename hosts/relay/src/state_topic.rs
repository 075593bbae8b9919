//! The compacted topic that holds a group's state. Each record is one key and value of the store.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use floodmark::dedup::partition_of_key;
use floodmark_common::report::Warnings;
use floodmark_common::signals;
use floodmark_host::stores::{Store, Write};
use rdkafka::consumer::BaseConsumer;
use rdkafka::{Message, Offset};
use xxhash_rust::xxh3::xxh3_64;

use crate::cluster::{self, Cluster, Partition, REQUEST_TIMEOUT};
use crate::reader::Reader;
use crate::{admin, setback};

const PARTITIONS: i32 = 8;

/// Only closed segments are compacted, so small ones keep a restore short.
const STATE_SEGMENT_BYTES: &str = "16777216";
const HISTORY_SEGMENT_BYTES: &str = "67108864";

const WRITES_PER_PAGE: usize = 1_000;
const PAUSE: Duration = Duration::from_millis(50);

/// A group's state topic and, unless the group keeps no history, its history topic.
pub struct StateTopics {
    pub state: StateTopic,
    pub history: Option<StateTopic>,
}

impl StateTopics {
    /// A history that is no longer wanted is still found, so that its chunks can be deleted.
    pub fn find_or_create(cluster: &Cluster, state: &String, keeps_history: bool) -> Result<Self> {
        let state = StateTopic::find_or_create(cluster, state, STATE_SEGMENT_BYTES)?;
        if !keeps_history {
            return Self::beside(cluster, state);
        }
        let history = StateTopic::find_or_create(cluster, &cluster.history_topic, HISTORY_SEGMENT_BYTES);
        Ok(Self { state, history: Some(history.context("the history needs a topic, unless you pass --history 0")?) })
    }

    /// A user who keeps no history needs no right to that topic.
    pub fn beside(cluster: &Cluster, state: StateTopic) -> Result<Self> {
        match StateTopic::find(cluster, &cluster.history_topic) {
            Err(error) if setback::is_denial(&error) => Ok(Self { state, history: None }),
            history => Ok(Self { state, history: history? }),
        }
    }
}

pub struct StateTopic {
    pub name: String,
    partitions: i32,
}

impl StateTopic {
    pub fn find(cluster: &Cluster, name: &String) -> Result<Option<Self>> {
        Ok(cluster.describe([name])?.remove(name).map(|it| Self { name: name.clone(), partitions: it.partitions }))
    }

    fn find_or_create(cluster: &Cluster, name: &String, segment_bytes: &str) -> Result<Self> {
        let Some(topic) = Self::find(cluster, name)? else {
            let settings = [("cleanup.policy", "compact"), ("segment.bytes", segment_bytes)];
            let partitions = admin::create(cluster, name, PARTITIONS, &settings)?.partitions;
            return Ok(Self { name: name.clone(), partitions });
        };
        match admin::settings(cluster, [name])?.get(name).and_then(|settings| settings.get("cleanup.policy")) {
            Some(policy) if policy == "compact" => Ok(topic),
            Some(policy) => bail!(
                "the state topic {name} has cleanup.policy={policy}, so Kafka would delete state that is in use\n  \
                 set cleanup.policy=compact, or pass another --state-topic"
            ),
            None => bail!("cannot read the settings of the state topic {name}\n  grant DescribeConfigs on it"),
        }
    }

    /// Returns the partition of this topic in which a key belongs.
    pub fn home_of_key(&self, key: &[u8]) -> Result<i32> {
        let name = &self.name;
        let (topic, number) = owner_of(key).with_context(|| {
            format!("the topic {name} holds a record that is no relay's state\n  pass another --state-topic")
        })?;
        Ok(self.home_of(topic, number))
    }

    /// This mapping is part of the stored format.
    fn home_of(&self, topic: &str, number: i32) -> i32 {
        (xxh3_64(topic.as_bytes()).wrapping_add(number as u64) % self.partitions as u64) as i32
    }

    /// Copies the state of some input partitions into `store`.
    pub fn restore(&self, cluster: &Cluster, inputs: &BTreeSet<Partition>, store: &mut dyn Store) -> Result<()> {
        let homes = inputs.iter().map(|(topic, number)| self.home_of(topic, *number));
        self.read(cluster, homes, store, |key| is_owned_by(key, inputs))
    }

    /// Copies the keys that are wanted, of all input partitions, into `store`.
    pub fn copy(&self, cluster: &Cluster, store: &mut dyn Store, is_wanted: impl Fn(&[u8]) -> bool) -> Result<()> {
        self.read(cluster, 0..self.partitions, store, is_wanted)
    }

    fn read(
        &self,
        cluster: &Cluster,
        homes: impl Iterator<Item = i32>,
        store: &mut dyn Store,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<()> {
        let name = &self.name;
        let (homes, reader): (BTreeSet<_>, _) = (homes.collect(), Reader::open(cluster)?);
        self.wait_for_open_transactions(cluster, &reader.0, &homes.iter().map(|&home| (name.clone(), home)).collect())?;
        let mut page = Vec::<Write>::new();
        reader.read(name, homes, |record| {
            let key = record.key().unwrap_or_default();
            ensure!(
                self.home_of_key(key)? == record.partition(),
                "the state topic {name} has gained partitions since it was written\n  \
                 delete it; that can let repeats through, and loses no change"
            );
            page.extend(is_wanted(key).then(|| (key.into(), record.payload().map(Vec::from))));
            if page.len() == WRITES_PER_PAGE {
                store.write(std::mem::take(&mut page))?;
            }
            Ok(())
        })?;
        Ok(store.write(page)?)
    }

    /// A former owner's transaction may yet commit, and until it ends it hides all that follows it.
    fn wait_for_open_transactions(
        &self,
        cluster: &Cluster,
        reader: &BaseConsumer,
        homes: &BTreeSet<Partition>,
    ) -> Result<()> {
        let (ends, began, mut warnings) = (cluster.offsets(homes, Offset::End)?, Instant::now(), Warnings::default());
        while cluster::offsets_seen_by(reader, homes, Offset::End)?.iter().any(|(home, &stable)| stable < ends[home]) {
            signals::check()?;
            if began.elapsed() > REQUEST_TIMEOUT {
                warnings.warn("open", format_args!("waiting for an open transaction in {} to end", self.name));
            }
            thread::sleep(PAUSE);
        }
        Ok(())
    }
}

/// Returns the input partition whose state a key holds.
pub fn owner_of(key: &[u8]) -> Option<(&str, i32)> {
    let (topic, number) = partition_of_key(key)?;
    Some((topic, number?.try_into().ok()?))
}

pub fn is_owned_by(key: &[u8], inputs: &BTreeSet<Partition>) -> bool {
    owner_of(key).is_some_and(|(topic, number)| inputs.contains(&(topic.into(), number)))
}
