//! Topics and partitions, and the order in which a consumer reads them.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use fastrand::Rng;
use floodmark::record::Headers;

use super::debezium::{self, Sending};
use super::log::{Event, Kind};
use super::{Flavor, Keys, Reading, Workload};
use crate::stream::NUMBER_HEADER;
use crate::{Delivered, Form, Stream, Topic, Truth};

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
    /// Those that the consumer does not miss.
    records: Vec<Delivered>,
    /// The number of each event's first twin.
    twins: HashMap<Event, usize>,
    /// The delete that was the last record of a lane and key.
    deletes: HashMap<(usize, Option<u32>), (usize, Event)>,
}

impl<'a> Broker<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        let tables = workload.tables.iter().zip(TABLE_TOPICS);
        let mut topics: Vec<_> = tables.map(|(it, name)| Topic { name, partitions: it.partitions }).collect();
        topics
            .extend(METADATA_TOPICS.map(|name| Topic { name, partitions: 1 }).iter().filter(|_| workload.has_metadata));
        let lanes = topics.iter().enumerate().flat_map(|(topic, it)| (0..it.partitions).map(move |n| (topic, n, 0)));
        Self {
            workload,
            random: Rng::with_seed(workload.seed),
            lanes: lanes.collect(),
            topics,
            sticky: 0,
            appended: 0,
            records: Vec::new(),
            twins: HashMap::new(),
            deletes: HashMap::new(),
        }
    }

    pub fn lanes(&self) -> Range<usize> {
        0..self.lanes.len()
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
        let partition = event.key.unwrap_or(self.sticky) % self.topics[topic].partitions;
        self.lanes.partition_point(|lane| lane.0 < topic) + partition as usize
    }

    pub fn append(&mut self, lane: usize, mut number: usize, event: &Event, knows_a_commit: bool, run: u32) {
        let (mut event, (topic, partition, offset)) = (*event, self.lanes[lane]);
        let clock_ms = self.appended;
        self.lanes[lane].2 += 1;
        self.appended += 1;
        if clock_ms < self.workload.missed as i64 {
            return;
        }
        let form = match (event.kind, self.deletes.remove(&(lane, event.key))) {
            // Tombstones are all alike, so one that follows a delete is as good as that delete's own.
            (Kind::Tombstone, Some((deleted_at, delete))) => {
                (number, event) = (deleted_at + 1, Event { kind: Kind::Tombstone, ..delete });
                Form::Tombstone
            }
            (Kind::Tombstone, None) => Form::Nameless,
            (Kind::Begin | Kind::End, _) => Form::Marker,
            _ if event.is_unreadable || event.is_fleeting() => Form::Nameless,
            _ => Form::Change { can_follow_itself: event.kind == Kind::Update && event.before == event.after },
        };
        if event.kind == Kind::Delete {
            self.deletes.insert((lane, event.key), (number, event));
        }
        let twins = *self.twins.entry(Event { is_misdated: false, ..event }).or_insert(number);
        let look = 2 * twins + usize::from(event.is_misdated);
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
            },
        });
    }

    pub fn into_stream(mut self) -> Stream {
        let (workload, mut records) = (self.workload, std::mem::take(&mut self.records));
        match workload.reading {
            Reading::Live => {}
            Reading::InTurn => records.sort_by_key(|record| record.truth.lane),
            Reading::InBursts => records = self.in_bursts(records),
        }
        for (number, record) in records.iter_mut().enumerate() {
            let debeziums = std::mem::take(&mut record.headers);
            Headers::append(&mut record.headers, NUMBER_HEADER, number.to_string().as_bytes());
            record.headers.extend(debeziums);
        }
        Stream {
            records,
            lanes: self.lanes.len(),
            topics: self.topics,
            keys_not_unique: workload.tables.iter().any(|table| table.keys == Keys::NotUnique),
            hides_commits: workload.flavor == Flavor::PostgresqlForgetful,
            has_rewound: workload.steps.contains(&super::Step::Rewind),
        }
    }

    fn in_bursts(&mut self, records: Vec<Delivered>) -> Vec<Delivered> {
        let mut read = Vec::with_capacity(records.len());
        let mut lanes: Vec<VecDeque<Delivered>> = self.lanes().map(|_| VecDeque::new()).collect();
        records.into_iter().for_each(|record| lanes[record.truth.lane].push_back(record));
        while !lanes.is_empty() {
            let lane = self.random.usize(..lanes.len());
            let burst = self.random.usize(1..10).min(lanes[lane].len());
            read.extend(lanes[lane].drain(..burst));
            lanes.retain(|lane| !lane.is_empty());
        }
        read
    }
}
