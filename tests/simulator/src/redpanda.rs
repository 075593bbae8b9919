//! Drives the filter that is told no partition as Redpanda does: on two cores, between which leaders move.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use floodmark::dedup::unpartitioned::Filter;
use floodmark::record::Record;

use crate::{Recovery, Run, Scenario, Stream};

/// One topic's transform on one core.
struct Instance {
    filter: Filter,
    /// The offset after each batch that it has had, and that batch's lane.
    batch_ends: HashSet<(i64, usize)>,
}

#[derive(Clone, Default)]
struct Lane {
    /// The numbers of its records.
    records: Vec<usize>,
    /// How many of them have been delivered, and how many the broker knows to be done with.
    next: usize,
    acknowledged: usize,
    core: bool,
    has_just_moved: bool,
}

pub fn run(scenario: &Scenario, stream: &Stream) -> Run {
    let (mut settings, mut random) = (scenario.settings(stream), Rng::with_seed(scenario.workload.seed));
    let mut lanes = vec![Lane::default(); stream.lanes];
    stream.records.iter().enumerate().for_each(|(number, record)| lanes[record.truth.lane].records.push(number));
    let mut instances = HashMap::new();
    let mut run = Run { batch_starts: vec![false; stream.records.len()], ..Run::default() };
    while let Some(&first) = lanes.iter().filter_map(|lane| lane.records.get(lane.next)).min() {
        let (topic, own) = (stream.records[first].topic, stream.records[first].truth.lane);
        let lane = &mut lanes[own];
        let instance = instances.entry((topic.name, lane.core)).or_insert_with(|| {
            settings.partitions = stream.tells_partitions.then_some(topic.partitions);
            let filter = Filter::new(&settings);
            Instance { filter: filter.expect("the settings are valid"), batch_ends: HashSet::new() }
        });
        // Where keys move, the order between partitions matters, so a batch overtakes no other.
        let in_order =
            lane.records[lane.next..].iter().zip(first..).take_while(|(own, next)| **own == *next || !topic.has_grown);
        let batch = &lane.records[lane.next..][..in_order.take(random.usize(1..=scenario.longest_batch)).count()];
        let offsets = stream.records[first].offset..=stream.records[batch[batch.len() - 1]].offset;
        if std::mem::take(&mut lane.has_just_moved) {
            let hides_gap = |&(end, of): &(i64, usize)| end == *offsets.start() || of == own && end > *offsets.start();
            run.has_unseen_output |= instance.batch_ends.iter().any(hides_gap);
        }
        instance.batch_ends.insert((offsets.end() + 1, own));
        instance.filter.begin_batch(offsets);
        let mut passes = |number: &usize| {
            instance
                .filter
                .judge(&Record { topic: "", partition: None, ..stream.records[*number].as_record() })
                .passes()
        };
        let passed: Vec<usize> = batch.iter().copied().filter(&mut passes).collect();
        run.batch_starts[first] = true;

        let fault = scenario.faults.iter().find(|fault| fault.step == run.steps.len());
        run.steps.push(passed.len());
        run.output.extend(&passed[..fault.map_or(passed.len(), |fault| fault.applied % (passed.len() + 1))]);
        let Some(fault) = fault else {
            lane.next += batch.len();
            if random.u8(..3) == 0 {
                lane.acknowledged = lane.next;
            }
            continue;
        };
        run.recoveries.push(fault.recovery);
        match fault.recovery {
            Recovery::Handover => (lane.core, lane.has_just_moved) = (!lane.core, true),
            Recovery::Amnesia => _ = instances.remove(&(topic.name, lane.core)),
            _ => {}
        }
        lane.next = lane.acknowledged;
    }
    run
}
