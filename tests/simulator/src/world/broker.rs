//! Topics and partitions.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use fastrand::Rng;

use super::debezium::{self, Sending};
use super::log::{Event, Kind};
use super::{Flavor, Keys, Step, Workload, consumer};
use crate::{Delivered, Effect, Form, Stream, Topic, Truth};

const TABLE_TOPICS: [&str; 3] = ["shop.t0", "shop.t1", "shop.t2"];
const METADATA_TOPICS: [&str; 2] = ["shop.transaction", "__debezium-heartbeat.shop"];

/// A *lane* is a partition, numbered across all topics.
pub struct Broker<'a> {
    workload: &'a Workload,
    random: Rng,
    topics: Vec<Topic>,
    /// For each lane, its topic, its number there, and its next offset.
    lanes: Vec<(usize, u32, i64)>,
    /// Decides where records without a key go, for a while.
    sticky: u32,
    appended: i64,
    /// The number of partitions that the first topic has yet to gain.
    partitions_to_add: u32,
    records: Vec<Delivered>,
    /// The number of each event's first twin.
    twins: HashMap<Event, usize>,
    /// The delete that was the last record of a lane and key.
    deletes: HashMap<(usize, Option<u32>), (usize, Event)>,
}

impl<'a> Broker<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        let topic = |name, partitions| Topic { name, partitions, has_grown: false, has_unordered_truncate: false };
        let tables = workload.tables.iter().zip(TABLE_TOPICS);
        let mut topics: Vec<_> = tables.map(|(it, name)| topic(name, it.partitions)).collect();
        topics.extend(METADATA_TOPICS.map(|name| topic(name, 1)).iter().filter(|_| workload.has_metadata));
        let partitions_to_add = workload.steps.iter().filter(|&&step| step == Step::AddPartition).count() as u32;
        topics[0].partitions += partitions_to_add;
        topics[0].has_grown = partitions_to_add > 0;
        let lanes = topics.iter().enumerate().flat_map(|(topic, it)| (0..it.partitions).map(move |n| (topic, n, 0)));
        Self {
            workload,
            random: Rng::with_seed(workload.seed),
            lanes: lanes.collect(),
            topics,
            sticky: 0,
            appended: 0,
            partitions_to_add,
            records: Vec::new(),
            twins: HashMap::new(),
            deletes: HashMap::new(),
        }
    }

    pub fn lanes(&self) -> Range<usize> {
        0..self.lanes.len()
    }

    pub fn add_partition(&mut self) {
        self.partitions_to_add -= 1;
    }

    pub fn lane_for(&mut self, event: &Event) -> usize {
        let topic = match event.kind {
            Kind::Begin | Kind::End => self.workload.tables.len(),
            Kind::Heartbeat => self.workload.tables.len() + 1,
            _ => event.table,
        };
        if event.key.is_none() && self.random.u8(..3) == 0 {
            self.sticky = self.random.u32(..);
        }
        let partitions = self.topics[topic].partitions - if topic == 0 { self.partitions_to_add } else { 0 };
        // With this, even the first keys leave a partition and come back as the count grows.
        let partition = event.key.map_or(self.sticky, |key| key + 3) % partitions;
        self.lanes.partition_point(|lane| lane.0 < topic) + partition as usize
    }

    pub fn append(&mut self, lane: usize, mut number: usize, event: &Event, knows_a_commit: bool, run: u32) {
        let (mut event, (topic, partition, offset)) = (*event, self.lanes[lane]);
        let clock_ms = self.appended;
        self.lanes[lane].2 += 1;
        self.appended += 1;
        let form = match (event.kind, self.deletes.remove(&(lane, event.key))) {
            // Tombstones are all alike, so one that follows a delete is as good as that delete's own.
            (Kind::Tombstone, Some((deleted_at, delete))) => {
                (number, event) = (deleted_at + 1, Event { kind: Kind::Tombstone, ..delete });
                Form::Tombstone
            }
            (Kind::Tombstone, None) => Form::Nameless,
            (Kind::Begin | Kind::End, _) => Form::Marker,
            _ if event.is_unreadable || event.is_fleeting() => Form::Nameless,
            (Kind::Delete, _) if self.workload.flavor == Flavor::PostgresqlBareDeletes => Form::BareDelete,
            _ => Form::Change { can_follow_itself: self.workload.flavor != Flavor::Mongodb || event.key.is_none() },
        };
        if event.kind == Kind::Delete {
            self.deletes.insert((lane, event.key), (number, event));
        }
        let twins = *self.twins.entry(Event { misdated_by_ms: 0, ..event }).or_insert(number);
        let look = 2 * twins + usize::from(event.misdated_by_ms > 0);
        self.records.push(Delivered {
            topic: self.topics[topic],
            partition,
            offset,
            timestamp_ms: clock_ms,
            key: debezium::key(self.workload, &event),
            value: debezium::value(self.workload, &event, Sending { clock_ms, knows_a_commit }),
            headers: debezium::headers(self.workload, run),
            truth: Truth {
                lane,
                change: number,
                look,
                form,
                key: event.key,
                effect: event.effect(),
                place: event.place,
                time_ms: event.shown_time_ms(),
                twins,
                run,
                start: 0,
                is_reread: false,
            },
        });
    }

    pub fn into_stream(mut self) -> Stream {
        let workload = self.workload;
        let truncates = self.records.iter().filter(|it| it.truth.effect == Effect::Clear && it.topic.partitions > 1);
        let unordered: HashSet<_> = truncates.map(|record| record.topic.name).collect();
        for topic in self.topics.iter_mut().chain(self.records.iter_mut().map(|record| &mut record.topic)) {
            topic.has_unordered_truncate = unordered.contains(topic.name);
        }
        let has_shared_keys = workload.tables.iter().any(|table| table.keys == Keys::NotUnique);
        Stream {
            records: consumer::read(workload, self.records, self.lanes.len(), &mut self.random),
            lanes: self.lanes.len(),
            topics: self.topics,
            keys_not_unique: has_shared_keys && workload.flavor == Flavor::Mongodb,
            tells_partitions: workload.tells_partitions,
            shows_offsets: workload.shows_offsets,
            shows_runs: debezium::shows_runs(workload),
            is_joined_late: workload.missed > 0,
            hides_commits: workload.flavor == Flavor::PostgresqlForgetful,
            has_rewound: workload.steps.contains(&Step::Rewind),
        }
    }
}
