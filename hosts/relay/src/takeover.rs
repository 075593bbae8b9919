//! Takes over the partitions of an assignment: restores their state, and makes it agree with their offsets.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use floodmark_common::{report, state};
use floodmark_host::Filter;
use floodmark_host::stores::{MemoryStore, Store, Write};
use rdkafka::Offset;

use crate::group::Assignment;
use crate::kafka::offsets::{self, Partition};
use crate::kafka::writer::Writer;
use crate::resume_point::{Committed, Facts, ResumePoint};
use crate::session::Session;
use crate::state::mirror::Mirror;
use crate::state::topics::owner_of;
use crate::topics::Topics;

const KEYS_PER_TRANSACTION: u32 = 10_000;

pub type ResumePoints = BTreeMap<Partition, ResumePoint>;

/// Some partitions' state and resume points, as they were last committed.
pub struct Holding {
    pub filter: Filter,
    pub mirror: Mirror,
    pub points: ResumePoints,
    /// How many of the partitions were this relay's before.
    pub kept: usize,
    generation: i32,
    seen: Seen,
}

/// Shows that a partition has no state, without another reading of the state topic.
#[derive(Default)]
struct Seen {
    /// The partitions of the state topic that have been read.
    homes: BTreeSet<i32>,
    /// The partitions that had state in those, or that any relay may have had since.
    owners: BTreeSet<Partition>,
}

struct Takeover<'a> {
    session: &'a Session<'a>,
    topics: &'a Topics,
    writer: &'a Writer,
    assignment: &'a Assignment,
    mirror: Mirror,
    points: ResumePoints,
    seen: Seen,
}

/// Restores only the partitions that `former` lacks.
pub fn take_over(
    session: &Session<'_>,
    topics: &Topics,
    writer: &Writer,
    assignment: &Assignment,
    former: Option<Holding>,
) -> Result<Holding> {
    let (relay, partitions) = (session.relay, &assignment.partitions);
    // If no generation lies between, no other relay can have had these partitions.
    let former = former.filter(|it| it.generation + 1 == assignment.generation && !it.mirror.has_unsent());
    let committed = if former.is_some() { session.member.committed(partitions)? } else { BTreeMap::new() };
    let (mut filter, mirror, mut points, seen) = match former {
        Some(Holding { filter, mirror, points, seen, .. }) => (Some(filter), mirror, points, seen),
        None => (None, Mirror::over(new_store(session)?, &relay.cluster), ResumePoints::new(), Seen::default()),
    };
    let is_kept = |partition: &Partition, point: &ResumePoint| matches!(committed.get(partition), Some(Committed::ByRelay(noted)) if noted == point);
    let lost = BTreeSet::from_iter(points.extract_if(.., |it, point| !is_kept(it, point)).map(|(it, _)| it));
    let gained = BTreeSet::from_iter(partitions.iter().filter(|it| !points.contains_key(it)).cloned());
    let home_of = |(topic, number): &Partition| session.state_topics.state.home_of(topic, *number);
    let may_have_state =
        |it: &&Partition| committed.contains_key(it) || seen.owners.contains(it) || !seen.homes.contains(&home_of(it));
    let homes = BTreeSet::from_iter(gained.iter().filter(may_have_state).map(home_of));

    let (kept, mut takeover) = (points.len(), Takeover { session, topics, writer, assignment, mirror, points, seen });
    if !lost.is_empty() {
        filter = None;
        takeover.delete_from_copy(&lost, |_| Ok(()))?;
    }
    let mut judged = BTreeMap::new();
    if takeover.restore(homes, &gained)? {
        filter = None;
        judged = takeover.judged_up_to()?;
    }
    takeover.resume(&gained, &judged)?;

    let Takeover { mirror, points, mut seen, .. } = takeover;
    seen.owners.extend(topics.partitions());
    let filter = filter.map_or_else(|| state::open_filter(mirror.for_filter(), relay.settings.clone()), Ok)?;
    Ok(Holding { filter, mirror, points, kept, generation: assignment.generation, seen })
}

fn new_store(session: &Session<'_>) -> Result<Box<dyn Store + Send>> {
    let archives = session.relay.settings.strategy.archives();
    Ok(if archives { Box::new(state::temporary()?) } else { Box::new(MemoryStore::default()) })
}

impl Takeover<'_> {
    /// Says whether the state topic has anything of the `gained` partitions.
    fn restore(&mut self, homes: BTreeSet<i32>, gained: &BTreeSet<Partition>) -> Result<bool> {
        if homes.is_empty() {
            return Ok(false);
        }
        let (session, mut has_any) = (self.session, false);
        self.seen.homes.extend(&homes);
        let is_wanted = |key: &[u8]| {
            let Some(owner) = owner(key) else { return false };
            let is_wanted = gained.contains(&owner);
            self.seen.owners.insert(owner);
            has_any |= is_wanted;
            is_wanted
        };
        self.mirror
            .with_local(|store| session.state_topics.state.copy(&session.relay.cluster, homes, store, is_wanted))?;
        Ok(has_any)
    }

    /// Returns the offset after the last record that each partition's state has seen.
    fn judged_up_to(&self) -> Result<BTreeMap<Partition, i64>> {
        let judged = state::start(self.mirror.for_filter())?.status(state::STREAM)?.into_iter();
        Ok(judged.filter_map(|it| Some(((it.topic, it.partition?.try_into().ok()?), it.last_offset? + 1))).collect())
    }

    /// Finds where each of the `gained` partitions goes on, and forgets a state that does not hold there.
    fn resume(&mut self, gained: &BTreeSet<Partition>, judged: &BTreeMap<Partition, i64>) -> Result<()> {
        let relay = self.session.relay;
        let mut committed = self.session.member.committed(gained)?;
        let starts = relay.cluster.offsets(gained, Offset::Beginning)?;
        let (ends, mut stale) = (relay.cluster.offsets(gained, Offset::End)?, BTreeSet::new());
        for partition @ (topic, number) in gained {
            let facts = Facts {
                topic_id: &self.topics.inputs[topic].id,
                log: starts[partition]..ends[partition],
                committed: committed.remove(partition),
                judged_up_to: judged.get(partition).copied(),
                is_rewritten: relay.rewritten.borrow().contains(partition),
            };
            let (point, why) = facts.decide().with_context(|| format!("{topic} partition {number}"))?;
            if let Some(why) = why {
                report::say(format_args!(
                    "warning: {topic} partition {number}: {why}; going on at offset {} without its state",
                    point.next
                ));
                stale.insert(partition.clone());
            }
            self.points.insert(partition.clone(), point);
        }
        if !stale.is_empty() {
            self.forget(&stale)?;
            relay.metrics.update(|figures| figures.forgotten += stale.len() as u64);
        }
        relay.rewritten.take();
        Ok(())
    }

    /// If the relay stops half way, what is left of the state still disagrees with the offsets, and goes at the next takeover.
    fn forget(&self, stale: &BTreeSet<Partition>) -> Result<()> {
        let moved = offsets::noted_list(stale.iter().map(|partition| (partition, self.points[partition].noted())))?;
        self.delete_from_copy(stale, |deletes| {
            self.writer.begin()?;
            self.session.state_topics.send(self.writer, deletes)?;
            self.writer.commit_with(moved.clone(), &self.assignment.fence)
        })
    }

    /// Hands `before` each page of deletes, and at least one.
    fn delete_from_copy(
        &self,
        partitions: &BTreeSet<Partition>,
        before: impl Fn(&[Write]) -> Result<()>,
    ) -> Result<()> {
        let mut start = Vec::new();
        loop {
            let page = self.mirror.with_local(|store| store.scan(&[], &start, KEYS_PER_TRANSACTION))?;
            let next = page.last().map(|(last, _)| [last.as_slice(), &[0]].concat());
            let keys = page
                .into_iter()
                .map(|(key, _)| key)
                .filter(|key| owner(key).is_some_and(|it| partitions.contains(&it)));
            let deletes = Vec::from_iter(keys.map(|key| (key, None)));
            before(&deletes)?;
            self.mirror.with_local(|store| store.write(deletes))?;
            let Some(next) = next else { return Ok(()) };
            start = next;
        }
    }
}

fn owner(key: &[u8]) -> Option<Partition> {
    owner_of(key).map(|(topic, number)| (topic.into(), number))
}
