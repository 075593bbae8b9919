//! Works out a consumer group's new offsets, or why there are no exact ones.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use rdkafka::Offset;

use super::search::{Cut, Search, Wanted};
use crate::kafka::cluster::Cluster;
use crate::kafka::offsets::{self, Partition};
use crate::kafka::reader::Reader;
use crate::resume_point::{OutputPlace, ResumePoint};
use crate::{offset_map, standing};

type Offsets = BTreeMap<Partition, i64>;

/// One partition's move.
pub struct Move {
    pub from: (Partition, i64),
    pub to: (Partition, i64),
    pub is_inside_replay: bool,
}

/// One input partition, on the side that the consumer leaves and on the side that it joins.
struct Crossing<'a> {
    input: &'a Partition,
    point: &'a ResumePoint,
    place: &'a OutputPlace,
    from: Partition,
    to: Partition,
}

/// `consumer` is of the group that moves.
pub fn plan(cluster: &Cluster, consumer: &Reader, is_back: bool) -> Result<Vec<Move>> {
    // The consumer's offsets are read first, so that the relays' cover all that it has read of the outputs.
    let partitions = offsets::partitions_of(cluster.topics()?.iter().map(|(name, count)| (name, *count)));
    let stands: Offsets = consumer.committed(&partitions)?.into_iter().map(|(it, (offset, _))| (it, offset)).collect();
    let (reader, group) = (Reader::open(cluster)?, &cluster.group);
    let points = standing::resume_points(cluster, &reader)?;
    ensure!(!points.is_empty(), "no relay of the group {group} has run\n  check --group, or start the relay first");
    let crossings = crossings(cluster, &points, &stands, is_back)?;
    let cuts = find_cuts(cluster, &reader, &crossings, &stands, is_back)?;

    // Of several inputs that share an output, the last that has been read there decides.
    let mut targets = Offsets::new();
    for (crossing, cut) in crossings.iter().zip(&cuts) {
        let offset = if is_back { cut.input_next } else { cut.output_low };
        targets.entry(crossing.to.clone()).and_modify(|it| *it = offset.max(*it)).or_insert(offset);
    }
    let starts = reader.offsets(&targets.keys().cloned().collect(), Offset::Beginning)?;
    let targets = reader.next_records(&targets)?;
    let to_move = |(Crossing { from, to, .. }, cut): (Crossing<'_>, Cut)| {
        let ((topic, number), offset) = (&to, targets[&to].offset.max(starts[&to]));
        let first_unread = if is_back { Some(cut.input_next) } else { cut.output_high };
        ensure!(
            first_unread.is_none_or(|unread| unread >= starts[&to]),
            "{topic} partition {number} has deleted records that the consumer has not read\n  let it catch up first"
        );
        ensure!(
            is_back || first_unread.is_none_or(|unread| unread >= offset),
            "{topic} partition {number} mixes several inputs, and no offset there parts what the consumer has read \
             from the rest\n  stop the relays, and let the consumer read up to their offsets"
        );
        ensure!(
            stands.get(&to).is_none_or(|&present| present <= offset),
            "the consumer is at offset {} of {topic} partition {number} already, and would go back to {offset}\n  \
             it seems to have been moved before; if not, delete its offsets for that topic",
            stands[&to]
        );
        let is_inside_replay = cut.is_inside_replay && !is_back;
        Ok(Move { from: (from.clone(), stands[&from]), to: (to, offset), is_inside_replay })
    };
    crossings.into_iter().zip(cuts).map(to_move).collect()
}

/// Returns those in which the consumer has an offset to move.
fn crossings<'a>(
    cluster: &Cluster,
    points: &'a BTreeMap<Partition, ResumePoint>,
    stands: &Offsets,
    is_back: bool,
) -> Result<Vec<Crossing<'a>>> {
    let outputs = points.values().filter_map(|point| Some(&point.progress.output.as_ref()?.topic));
    let topics = cluster.describe(points.keys().map(|(topic, _)| topic).chain(outputs))?;
    let is_same = |topic: &String, id: &String| topics.get(topic).is_some_and(|topic| topic.id == *id);
    let mut crossings = Vec::new();
    let is_input = |topic: &String| points.range((topic.clone(), 0)..=(topic.clone(), i32::MAX)).next().is_some();
    for input @ (topic, number) in stands.keys().filter(|(topic, _)| !is_back && is_input(topic)) {
        ensure!(
            points.get(input).is_some_and(|point| point.progress.output.is_some()),
            "the relays have noted no output for {topic} partition {number}\n  run them, and try again"
        );
    }
    for (input @ (topic, number), point) in points {
        let Some(place) = &point.progress.output else { continue };
        let (mut from, mut to) = (input.clone(), (place.topic.clone(), *number));
        if is_back {
            std::mem::swap(&mut from, &mut to);
        }
        if stands.contains_key(&from) {
            ensure!(
                is_same(topic, &point.topic_id) && is_same(&place.topic, &place.topic_id),
                "{topic} or {} has been deleted since the relays last ran\n  run them, and try again",
                place.topic
            );
            crossings.push(Crossing { input, point, place, from, to });
        }
    }
    Ok(crossings)
}

fn find_cuts(
    cluster: &Cluster,
    reader: &Reader,
    crossings: &[Crossing<'_>],
    stands: &Offsets,
    is_back: bool,
) -> Result<Vec<Cut>> {
    let unread = reader.next_records(&crossings.iter().map(|it| (it.from.clone(), stands[&it.from])).collect())?;
    let unrelayed = crossings.iter().filter(|_| !is_back).map(|it| (it.input.clone(), it.point.next));
    let (unrelayed, mut searches) = (reader.next_records(&unrelayed.collect())?, BTreeMap::new());
    for Crossing { input, point, place, from, .. } in crossings {
        let ((topic, number), offset) = (input, unread[from].offset);
        ensure!(
            is_back || offset <= unrelayed[*input].offset,
            "the consumer is at offset {offset} of {topic} partition {number}, and the relays only at {}\n  \
             let them catch up, and try again",
            point.next
        );
        let wanted = if is_back { Wanted::Output(offset) } else { Wanted::Input(offset) };
        searches.insert(*input, Search::new(wanted, point, place));
    }
    let mut open = searches.values().filter(|search| search.is_open()).count();
    if open > 0 {
        offset_map::read_backwards(cluster, |partition, leg| {
            if let Some(search) = searches.get_mut(partition).filter(|search| search.is_open()) {
                search.take(leg);
                open -= usize::from(!search.is_open());
            }
            open > 0
        })?;
    }
    let cut = |Crossing { input, from: from @ (topic, number), .. }: &Crossing<'_>| {
        searches[input].found().with_context(|| {
            format!(
                "the consumer is at offset {} of {topic} partition {number}, and the map in {} does not reach back \
                 so far\n  let the consumer catch up, and try again",
                stands[from], cluster.map_topic
            )
        })
    };
    crossings.iter().map(cut).collect()
}
