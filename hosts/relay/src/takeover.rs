//! Takes over the partitions of an assignment: restores their state, and makes it agree with their offsets.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use floodmark_common::{report, state};
use floodmark_host::stores::{MemoryStore, Store, Write};
use rdkafka::Offset;

use crate::cluster::Partition;
use crate::group::Assignment;
use crate::resume_point::{Facts, ResumePoint};
use crate::session::Session;
use crate::state_topic::is_owned_by;
use crate::writer::Writer;

const KEYS_PER_TRANSACTION: u32 = 10_000;

pub type ResumePoints = BTreeMap<Partition, ResumePoint>;

/// Returns the state of the partitions, and where each goes on.
pub fn take_over(
    session: &Session<'_>,
    writer: &Writer,
    assignment: &Assignment,
) -> Result<(Box<dyn Store + Send>, ResumePoints)> {
    let (relay, partitions) = (session.relay, &assignment.partitions);
    let mut store: Box<dyn Store + Send> = if relay.settings.strategy.archives() {
        Box::new(state::temporary()?)
    } else {
        Box::new(MemoryStore::default())
    };
    if let Some(topics) = &session.state_topics {
        topics.state.restore(&relay.cluster, partitions, &mut store)?;
    }
    let mut instance = state::start(store)?;
    let judged = instance.status(state::STREAM)?.into_iter();
    let judged: BTreeMap<Partition, i64> =
        judged.filter_map(|it| Some(((it.topic, it.partition?.try_into().ok()?), it.last_offset? + 1))).collect();
    let mut store = instance.into_store();

    let mut committed = session.member.committed(partitions)?;
    let starts = relay.cluster.offsets(partitions, Offset::Beginning)?;
    let ends = relay.cluster.offsets(partitions, Offset::End)?;
    let (mut points, mut stale) = (ResumePoints::new(), BTreeSet::new());
    for partition @ (topic, number) in partitions {
        let facts = Facts {
            topic_id: &session.input(topic)?.id,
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
        points.insert(partition.clone(), point);
    }
    if !stale.is_empty() {
        forget(session, writer, assignment, &points, &stale, &mut store)?;
        relay.metrics.update(|figures| figures.forgotten += stale.len() as u64);
    }
    relay.rewritten.take();
    Ok((store, points))
}

/// Deletes the state of the `stale` partitions.
///
/// If the relay stops half way, what is left of the state still disagrees with the offsets, and goes at the next takeover.
fn forget(
    session: &Session<'_>,
    writer: &Writer,
    assignment: &Assignment,
    points: &ResumePoints,
    stale: &BTreeSet<Partition>,
    store: &mut dyn Store,
) -> Result<()> {
    let mut start = Vec::new();
    loop {
        let page = store.scan(&[], &start, KEYS_PER_TRANSACTION)?;
        let next = page.last().map(|(last, _)| [last.as_slice(), &[0]].concat());
        let deletes: Vec<Write> =
            page.into_iter().filter(|it| is_owned_by(&it.0, stale)).map(|it| (it.0, None)).collect();
        let moved = points.iter().filter(|(partition, _)| stale.contains(partition));
        writer.begin()?;
        writer.commit_with(session.state_topics.as_ref(), &deletes, moved, &assignment.fence)?;
        store.write(deletes)?;
        let Some(next) = next else { return Ok(()) };
        start = next;
    }
}
