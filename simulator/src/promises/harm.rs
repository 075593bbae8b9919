//! Promise 3. Kafka keeps no order between a truncate and other partitions, so such topics are left out.

use std::collections::{BTreeMap, BTreeSet};

use super::{Promise, Violation};
use crate::{Delivered, Effect, Form, Stream};

const INPUT: usize = 0;
const OUTPUT: usize = 1;

/// One partition's rows in two sinks: one applies the input, and the other the output.
#[derive(Default, Clone)]
struct Sinks {
    rows: BTreeMap<u32, [Option<u32>; 2]>,
    differing: BTreeSet<u32>,
}

impl Stream {
    /// Checks promise 3 alone.
    ///
    /// A later change would hide the harm, so an output that is in order is checked wherever the stream could have
    /// ended: each time that a partition is not in the middle of a replay.
    pub fn check_no_harm(&self, output: &[usize]) -> Result<(), Violation> {
        let truncates = self.records.iter().filter(|it| it.truth.effect == Effect::Clear && it.topic.partitions > 1);
        let unordered: BTreeSet<_> = truncates.map(|record| record.topic.name).collect();
        let is_covered = |record: &Delivered| !unordered.contains(record.topic.name);
        let (is_in_order, passed) = (self.check_order(output).is_ok(), self.passed(output));
        let (mut sinks, mut newest) = (vec![Sinks::default(); self.lanes], vec![None::<&Delivered>; self.lanes]);

        for (record, has_passed) in self.records.iter().zip(passed).filter(|(record, _)| is_covered(record)) {
            let (sinks, newest) = (&mut sinks[record.truth.lane], &mut newest[record.truth.lane]);
            sinks.apply(INPUT, record);
            if is_in_order && has_passed {
                sinks.apply(OUTPUT, record);
            }
            // A tombstone goes by the delete before it, even one from before the replay began.
            let is_in_place =
                |newest: &Delivered| record.truth.form != Form::Tombstone || newest.offset + 1 == record.offset;
            if newest.is_none_or(|newest| newest.truth.change <= record.truth.change && is_in_place(newest)) {
                *newest = Some(record);
                if is_in_order {
                    sinks.compare(record)?;
                }
            }
        }
        for record in output.iter().map(|&number| &self.records[number]).filter(|it| !is_in_order && is_covered(it)) {
            sinks[record.truth.lane].apply(OUTPUT, record);
        }
        sinks.iter().zip(newest).try_for_each(|(sinks, newest)| newest.map_or(Ok(()), |it| sinks.compare(it)))
    }
}

impl Sinks {
    fn apply(&mut self, sink: usize, record: &Delivered) {
        match (record.truth.effect, record.truth.key) {
            (Effect::Put(value), Some(key)) => self.set(sink, key, Some(value)),
            (Effect::Remove, Some(key)) => self.set(sink, key, None),
            (Effect::Clear, _) => {
                Vec::from_iter(self.rows.keys().copied()).into_iter().for_each(|key| self.set(sink, key, None));
            }
            _ => {}
        }
    }

    fn set(&mut self, sink: usize, key: u32, value: Option<u32>) {
        let row = self.rows.entry(key).or_default();
        row[sink] = value;
        if row[INPUT] == row[OUTPUT] {
            self.differing.remove(&key);
        } else {
            self.differing.insert(key);
        }
    }

    fn compare(&self, last: &Delivered) -> Result<(), Violation> {
        let Some(key) = self.differing.first() else { return Ok(()) };
        let [expected, found] = self.rows[key];
        Promise::NoHarm.broken(format!("key {key} is {found:?}, and without the filter {expected:?}, after {last}"))
    }
}
