//! The four promises, checked against the truth. An *output* is the numbers of the records written, in order.

mod demand;
mod harm;
mod loss;
mod plain;
mod repeats;
mod rewriting;
mod topic;
mod visit;

use std::collections::HashMap;

pub use demand::{Demand, Excuse};
use floodmark::dedup::{Settings, Strategy};

use self::loss::Same;
use self::repeats::Terms;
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

    /// Checks that an output loses no more than `strategy` may.
    pub fn check_loss_under(&self, strategy: &Strategy, output: &[usize]) -> Result<(), Violation> {
        match strategy {
            Strategy::Window | Strategy::Full => self.check_no_loss(output),
            Strategy::Ordered => loss::check(self, output, &self.below_the_mark(strategy), Same::Number),
            Strategy::FullInRange(_) => loss::check(self, output, &self.below_the_mark(strategy), self.same()),
            Strategy::None => loss::check_all_pass(self, output),
        }
    }

    /// The same under `ordered`, which keeps no ledger, in a host that reads records again.
    pub(crate) fn check_loss_of_ordered_rereads(&self, output: &[usize]) -> Result<(), Violation> {
        loss::check(self, output, &self.below_the_mark(&Strategy::Ordered), Same::Nothing)
    }

    fn same(&self) -> Same {
        if self.shows_offsets { Same::Offset } else { Same::Number }
    }

    /// Checks promise 1 alone.
    pub fn check_no_loss(&self, output: &[usize]) -> Result<(), Violation> {
        loss::check(self, output, &vec![false; self.records.len()], self.same())
    }

    /// Checks that an output keeps each partition's order, and holds no provable repeat.
    ///
    /// It is for a filter that knows each record's partition and keeps its state, in a host that writes a record
    /// once.
    pub fn check_exactly_once(&self, settings: &Settings, output: &[usize]) -> Result<Demand, Violation> {
        self.check_order(output)?;
        let mut demand = repeats::check(Terms { stream: self, settings, batch_starts: None }, output)?;
        demand.in_plain_streams = plain::check(self, settings, output)?;
        Ok(demand)
    }

    /// The same for a filter that is told no partition. `batch_starts` says of each record whether it began a batch.
    pub fn check_exactly_once_by_key(
        &self,
        settings: &Settings,
        output: &[usize],
        batch_starts: &[bool],
    ) -> Result<Demand, Violation> {
        self.check_order(output)?;
        repeats::check(Terms { stream: self, settings, batch_starts: Some(batch_starts) }, output)
    }

    /// Says of each record whether `strategy` drops it for lying below an earlier one of its partition.
    fn below_the_mark(&self, strategy: &Strategy) -> Vec<bool> {
        let mut marks = vec![Place::default(); self.lanes];
        let mut last_was_below = HashMap::new();
        let is_below = |record: &Delivered| {
            // A ledger drops such a record unread.
            if record.truth.is_reread && self.shows_offsets && *strategy != Strategy::Ordered {
                return false;
            }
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
                Form::Marker | Form::Nameless | Form::BareDelete => false,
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
