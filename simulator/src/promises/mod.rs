//! The four promises, checked against the truth. An *output* is the numbers of the records written, in order.

mod harm;
mod loss;
mod repeats;
mod rewriting;

use std::collections::HashMap;

use floodmark::dedup::{Settings, Strategy};

use crate::{Delivered, Form, Place, Stream};

/// What a filter can fail to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Promise {
    /// Every change comes out.
    NoLoss,
    /// A repeat of a change in the window is dropped.
    NoProvableRepeats,
    /// A sink that applies the output by key ends as one that applies the input.
    NoHarm,
    /// A record that passes keeps its bytes and its order.
    NoRewriting,
    /// Stopping and starting again from a commit changes no verdict.
    SameAfterRestart,
    /// It neither panics nor fails while its store works.
    NoError,
}

/// A broken promise.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{promise:?} is broken: {detail}")]
pub struct Violation {
    /// Which.
    pub promise: Promise,
    /// How.
    pub detail: String,
}

impl Promise {
    pub(crate) fn broken<T>(self, detail: String) -> Result<T, Violation> {
        Err(Violation { promise: self, detail })
    }
}

impl Stream {
    /// Checks that an output loses nothing and does no harm. It may hold a record twice, as after a host's crash.
    pub fn check(&self, output: &[usize]) -> Result<(), Violation> {
        self.check_no_loss(output)?;
        self.check_no_harm(output)
    }

    /// As [`Stream::check`], for what `strategy` promises in place of that.
    pub fn check_under(&self, strategy: &Strategy, output: &[usize]) -> Result<(), Violation> {
        match strategy {
            Strategy::Window | Strategy::Full => self.check(output),
            Strategy::Ordered | Strategy::FullInRange(_) => loss::check(self, output, &self.below_the_mark(strategy)),
            Strategy::None => loss::check_all_pass(self, output),
        }
    }

    /// Checks promise 1 alone.
    pub fn check_no_loss(&self, output: &[usize]) -> Result<(), Violation> {
        loss::check(self, output, &vec![false; self.records.len()])
    }

    /// Checks that an output keeps each partition's order, and holds no provable repeat.
    ///
    /// It is for a filter that knows each record's partition and keeps its state, in a host that writes a record
    /// once. Returns the number of records that had to be dropped.
    pub fn check_exactly_once(&self, settings: &Settings, output: &[usize]) -> Result<usize, Violation> {
        self.check_order(output)?;
        repeats::check(self, settings, output)
    }

    /// Says of each record whether `strategy` drops it for lying below an earlier one of its partition.
    fn below_the_mark(&self, strategy: &Strategy) -> Vec<bool> {
        let mut marks = vec![Place::default(); self.lanes];
        let mut last_was_below = HashMap::new();
        let is_below = |record: &Delivered| {
            let is_ordered = match strategy {
                Strategy::FullInRange(range) => !(range.start_ms()..=range.end_ms()).contains(&record.timestamp_ms),
                _ => *strategy == Strategy::Ordered,
            };
            let mark = &mut marks[record.truth.lane];
            let was_below = last_was_below.entry((record.truth.lane, record.truth.key)).or_default();
            *was_below = match record.truth.form {
                Form::Change { .. } => {
                    *mark = record.truth.place.max(*mark);
                    is_ordered && record.truth.place < *mark
                }
                // It goes with its delete.
                Form::Tombstone => *was_below,
                Form::Marker | Form::Nameless => false,
            };
            *was_below
        };
        self.records.iter().map(is_below).collect()
    }

    pub(crate) fn passed(&self, output: &[usize]) -> Vec<bool> {
        let mut passed = vec![false; self.records.len()];
        output.iter().for_each(|&number| passed[number] = true);
        passed
    }
}
