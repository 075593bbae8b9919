//! Promise 3. Kafka keeps no order between a truncate and other partitions, so such topics are left out.

use std::collections::{BTreeMap, BTreeSet};

use super::{Promise, Violation};
use crate::{Delivered, Effect, Form, Stream};

/// One row in two sinks: one applies the input, and the other the output.
#[derive(Default, Clone, Copy)]
struct Row {
    by_input: Option<u32>,
    by_output: Option<u32>,
    /// The broker's time of the last record that the input has applied, and of the latest that it ever has.
    applied_at: i64,
    latest_at: i64,
}

/// The rows of one partition or, where keys move between partitions, of one topic.
#[derive(Default, Clone)]
struct Sinks {
    rows: BTreeMap<u32, Row>,
    /// What a row starts as: it has had every truncate.
    blank: Row,
    harmed: BTreeSet<u32>,
}

impl Stream {
    /// Checks promise 3 alone.
    ///
    /// A later change would hide the harm, so an output that is in order is checked wherever the stream could have
    /// ended: each time that a partition is in the middle of neither a replay nor a reread.
    pub fn check_no_harm(&self, output: &[usize]) -> Result<(), Violation> {
        self.check_no_harm_where(output, |_| true)
    }

    /// The same, on the topics of the records that are `wanted`.
    pub fn check_no_harm_where(&self, output: &[usize], wanted: impl Fn(&Delivered) -> bool) -> Result<(), Violation> {
        let is_covered = |record: &Delivered| wanted(record) && !record.topic.has_unordered_truncate;
        let sinks_of = |it: &Delivered| it.truth.lane - if it.topic.has_grown { it.partition as usize } else { 0 };
        let (is_in_order, passed) = (self.check_order(output).is_ok(), self.passed(output));
        let (mut sinks, mut newest) = (vec![Sinks::default(); self.lanes], vec![None::<&Delivered>; self.lanes]);
        let mut tops = vec![0; self.lanes];

        for (record, has_passed) in self.records.iter().zip(passed).filter(|(record, _)| is_covered(record)) {
            let (sinks, newest) = (&mut sinks[sinks_of(record)], &mut newest[record.truth.lane]);
            // Where keys move, a reread can mend by chance what the first reading's order of partitions got wrong.
            let is_input = !(record.truth.is_reread && record.topic.has_grown && self.shows_offsets);
            sinks.apply(record, is_input, is_in_order && has_passed);
            let top = &mut tops[record.truth.lane];
            *top = record.offset.max(*top);
            // A tombstone goes by the delete before it, even one from before the replay began.
            let is_in_place = |newest: &Delivered| {
                record.truth.form != Form::Tombstone || (0..=1).contains(&(record.offset - newest.offset))
            };
            if newest.is_none_or(|newest| newest.truth.change <= record.truth.change && is_in_place(newest)) {
                *newest = Some(record);
                // Where keys move, one partition does not show whether a replay is over.
                if is_in_order && record.offset == *top && !record.topic.has_grown {
                    sinks.compare(record)?;
                }
            }
        }
        for record in output.iter().map(|&number| &self.records[number]).filter(|it| !is_in_order && is_covered(it)) {
            sinks[sinks_of(record)].apply(record, false, true);
        }
        newest.into_iter().flatten().try_for_each(|last| sinks[sinks_of(last)].compare(last))
    }
}

impl Sinks {
    fn apply(&mut self, record: &Delivered, to_input: bool, to_output: bool) {
        let set = |row: &mut Row, value| {
            if to_input {
                (row.by_input, row.applied_at) = (value, record.timestamp_ms);
                row.latest_at = row.latest_at.max(record.timestamp_ms);
            }
            if to_output {
                row.by_output = value;
            }
        };
        let (keys, value) = match (record.truth.effect, record.truth.key) {
            (Effect::Put(value), Some(key)) => (vec![key], Some(value)),
            (Effect::Remove, Some(key)) => (vec![key], None),
            (Effect::Clear, _) => {
                set(&mut self.blank, None);
                (self.rows.keys().copied().collect(), None)
            }
            _ => return,
        };
        for key in keys {
            let row = self.rows.entry(key).or_insert(self.blank);
            set(row, value);
            // A reader that goes back can leave the input's own sink in the past. The output need not follow it there.
            if row.by_input != row.by_output && row.applied_at == row.latest_at {
                self.harmed.insert(key);
            } else {
                self.harmed.remove(&key);
            }
        }
    }

    fn compare(&self, last: &Delivered) -> Result<(), Violation> {
        let Some(key) = self.harmed.first() else { return Ok(()) };
        let Row { by_input, by_output, .. } = self.rows[key];
        Promise::NoHarm.broken(format!("key {key} is {by_output:?}, and without the filter {by_input:?}, after {last}"))
    }
}
