//! Logs the start and the end of each replay. One restart of a connector is one replay, over all its partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use floodmark_common::report::{self, counted};
use serde_json::json;

use crate::kafka::offsets::Partition;

/// The partitions of one replay are read within this time of each other.
const QUIET: Duration = Duration::from_secs(3);

/// A partition with several sources can begin a run of repeats at every other record.
const MAX_OPEN: usize = 16;
const MAX_TOPICS_NAMED: usize = 10;

#[derive(Default)]
pub struct Incidents {
    /// A relay that catches up reads several replays at once. Each partition's n-th belongs to the n-th of these.
    open: Vec<Incident>,
    begun: BTreeMap<Partition, usize>,
    /// How many of the open ones have had their first line.
    announced: usize,
    last_repeat: Option<Instant>,
}

#[derive(Default)]
struct Incident {
    partitions: BTreeSet<Partition>,
    repeats: u64,
    dropped: u64,
}

impl Incidents {
    pub fn add_repeat(&mut self, partition: &Partition, begins_replay: bool, is_dropped: bool) {
        if begins_replay || !self.begun.contains_key(partition) {
            let begun = self.begun.entry(partition.clone()).or_default();
            *begun = MAX_OPEN.min(*begun + 1);
            self.open.resize_with(self.open.len().max(*begun), Incident::default);
            self.open[*begun - 1].partitions.insert(partition.clone());
        }
        let incident = &mut self.open[self.begun[partition] - 1];
        incident.repeats += 1;
        incident.dropped += u64::from(is_dropped);
        self.last_repeat = None;
    }

    /// Call this after each batch, even an empty one.
    pub fn log(&mut self) {
        self.open[self.announced..].iter().for_each(|incident| incident.log("began"));
        self.announced = self.open.len();
        if self.last_repeat.get_or_insert_with(Instant::now).elapsed() >= QUIET {
            self.close();
        }
    }

    pub fn close(&mut self) {
        std::mem::take(self).open.iter().for_each(|incident| incident.log("ended"));
    }
}

impl Incident {
    fn log(&self, verb: &str) {
        let topics = BTreeSet::from_iter(self.partitions.iter().map(|(topic, _)| topic.as_str()));
        let mut names = Vec::from_iter(topics.iter().copied().take(MAX_TOPICS_NAMED)).join(", ");
        if topics.len() > MAX_TOPICS_NAMED {
            names += &format!(" and {} more", topics.len() - MAX_TOPICS_NAMED);
        }
        let (repeats, partitions) =
            (counted(self.repeats, "repeat"), counted(self.partitions.len() as u64, "partition"));
        let so_far = if verb == "began" { " so far" } else { "" };
        let facts = [
            ("event", json!(format!("replay-{verb}"))),
            ("topics", json!(topics)),
            ("partitions", json!(self.partitions.len())),
            ("repeats", json!(self.repeats)),
            ("dropped", json!(self.dropped)),
        ];
        report::say_with(
            format_args!("a replay {verb}: {repeats}{so_far}, {} dropped, in {partitions} of {names}", self.dropped),
            &facts.map(|(name, value)| (name, value.to_string())),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replays_that_are_read_a_partition_at_a_time_stay_apart() {
        let mut incidents = Incidents::default();
        for number in 0..3 {
            for begins_replay in [true, false, false, true] {
                incidents.add_repeat(&("orders".into(), number), begins_replay, true);
            }
        }
        assert_eq!(Vec::from_iter(incidents.open.iter().map(|it| (it.partitions.len(), it.repeats))), [(3, 9), (3, 3)]);
    }
}
