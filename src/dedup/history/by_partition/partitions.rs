//! Finds a record's partition, and a change's source.

use std::sync::Arc;

use hashbrown::HashMap;

use super::entry::Entry;
use super::ledger::Ledger;
use super::partition::{Partition, PartitionState};
use super::runs::Beginnings;
use super::source::Source;
use crate::change::{HashKey, Naming};
use crate::dedup::rules::{Clock, Reach};
use crate::dedup::{Original, Settings};
use crate::limits::{MAX_NAME_BYTES, MAX_PARTITIONS, MAX_SOURCES, MAX_SOURCES_PER_PARTITION};
use crate::read::json::has_at;

/// Bounds the work of a question to the other partitions.
const MAX_ASKED_PARTITIONS: usize = 32;

#[derive(Debug, Default)]
pub struct Partitions {
    pub all: Vec<Partition>,
    /// Those that have changed since the last commit.
    pub dirty: Vec<usize>,
    /// What the archive holds from before this, for a partition that has no head, is left over from a torn write.
    pub loaded_at: Clock,
    pub beginnings: Beginnings,
    topics: HashMap<Arc<str>, usize>,
    /// For each topic, its partitions by their numbers, which unlike the order of their coming outlast a restart.
    members: Vec<Vec<usize>>,
    places: HashMap<(usize, Option<u32>), usize>,
    last: usize,
    sources: usize,
    truncates_by_partition: bool,
    seed: [u64; 2],
}

impl Partitions {
    pub fn new(settings: &Settings) -> Self {
        Self { truncates_by_partition: settings.truncates_by_partition, seed: settings.seed, ..Self::default() }
    }

    #[inline(always)]
    pub fn find(&self, topic: &str, number: Option<u32>) -> Option<usize> {
        let topic = match self.all.get(self.last) {
            Some(last) if last.topic.len() == topic.len() && has_at(last.topic.as_bytes(), 0, topic.as_bytes()) => {
                if last.number == number {
                    return Some(self.last);
                }
                last.naming.topic
            }
            _ => *self.topics.get(topic)?,
        };
        self.places.get(&(topic, number)).copied()
    }

    /// Returns nothing if a new partition would be past a limit.
    #[inline(always)]
    pub fn find_or_add(&mut self, topic: &str, number: Option<u32>) -> Option<usize> {
        self.last = match self.find(topic, number) {
            Some(found) => found,
            None if self.all.len() >= MAX_PARTITIONS || topic.len() > MAX_NAME_BYTES => return None,
            None => {
                // One seed for all lets a truncate be found on another partition.
                let seed = self.all.first().map_or(self.seed, |it| it.state.seed);
                let mut state = PartitionState { seed, ..PartitionState::default() };
                state.doubt(Reach::EveryRow, self.loaded_at);
                self.add(topic, number, state)
            }
        };
        Some(self.last)
    }

    #[cold]
    pub fn add(&mut self, topic: &str, number: Option<u32>, state: PartitionState) -> usize {
        let name = self.topics.get_key_value(topic).map_or_else(|| topic.into(), |(name, _)| Arc::clone(name));
        let topic_number = *self.topics.entry(Arc::clone(&name)).or_insert(self.members.len());
        self.members.resize(self.topics.len(), Vec::new());
        let members = &mut self.members[topic_number];
        members.insert(members.partition_point(|&member| self.all[member].number < number), self.all.len());
        for source in &state.sources {
            source.runs.began.iter().for_each(|&beginning| self.beginnings.add(source.id, beginning));
        }
        self.sources += state.sources.len();
        self.places.insert((topic_number, number), self.all.len());
        let naming = Naming {
            key: HashKey::new(state.seed, topic),
            topic: topic_number,
            partition: number.map_or(1 << 32, u64::from),
            truncates_by_partition: self.truncates_by_partition,
            uses_gtids: true,
            ..Naming::default()
        };
        self.all.push(Partition { topic: name, number, naming, state, ledger: Ledger::default(), is_dirty: false });
        self.all.len() - 1
    }

    /// Returns a partition that is about to change.
    pub fn touch(&mut self, partition: usize) -> &mut Partition {
        if !std::mem::replace(&mut self.all[partition].is_dirty, true) {
            self.dirty.push(partition);
        }
        &mut self.all[partition]
    }

    /// Returns the number of a partition's source, or nothing if a new one would be past a limit.
    #[inline(always)]
    pub fn source(&mut self, partition: usize, id: u64, label: &str) -> Option<usize> {
        let sources = &mut self.all[partition].state.sources;
        sources.iter().position(|source| source.id == id).or_else(|| {
            (sources.len() < MAX_SOURCES_PER_PARTITION && self.sources < MAX_SOURCES).then(|| {
                self.sources += 1;
                sources.reserve_exact(sources.len().max(1));
                sources.push(Source { id, label: label.into(), has_one_order: true, ..Source::default() });
                sources.len() - 1
            })
        })
    }

    pub fn original(&self, entry: &Entry) -> Original {
        Original { partition: self.all[entry.partition()].number, offset: entry.offset() }
    }

    /// Returns the number of partitions seen of this partition's topic.
    #[inline(always)]
    pub fn siblings(&self, partition: usize) -> usize {
        self.of_topic(partition).len()
    }

    /// Returns where a source stands in the topic's other partitions.
    pub fn other_sources(&self, partition: usize, id: u64) -> impl Iterator<Item = &Source> {
        let others = self.of_topic(partition).iter().filter(move |&&it| it != partition).take(MAX_ASKED_PARTITIONS);
        others.flat_map(|&other| &self.all[other].state.sources).filter(move |source| source.id == id)
    }

    /// Says whether a pass at `address` may have stood for a row without a key on another of the topic's partitions.
    pub fn has_lent(&self, partition: usize, address: u64) -> bool {
        let mut borrowed = self.of_topic(partition).iter().flat_map(|&member| &self.all[member].state.borrowed);
        borrowed.any(|addresses| addresses.contains(&address))
    }

    #[cold]
    pub fn doubt_keys_of_topic(&mut self, partition: usize, before: Clock) {
        self.of_topic(partition).to_vec().into_iter().for_each(|it| self.touch(it).state.doubt_keys_before(before));
    }

    #[cold]
    pub fn lose_track_of_topic(&mut self, partition: usize, now: Clock) {
        self.of_topic(partition).to_vec().into_iter().for_each(|it| self.touch(it).lose_track(now));
    }

    #[inline(always)]
    fn of_topic(&self, partition: usize) -> &[usize] {
        &self.members[self.all[partition].naming.topic]
    }
}
