//! Have I passed this change already?
//!
//! A [`Filter`] reads each record as a change, asks the `rules` for a verdict, and notes what passed in its `memory`.
//! A commit writes that memory out in the `stored` format.

mod filter;
mod memory;
mod report;
mod rules;
mod settings;
mod stored;
mod time_range;
pub mod unpartitioned;
mod verdict;

pub use filter::Filter;
pub use report::{Counters, Notice, PartitionStatus, Stats};
pub use settings::{DEFAULT_REREAD_DEPTH, DEFAULT_WINDOW, Delivery, Settings, Strategy};
pub use stored::{bookmark, partition_of_key, reset, status};
pub use time_range::TimeRange;
pub use verdict::{Original, Reason, Verdict};

use crate::store::{StateError, StoreError};

/// Why a filter could not open, judge or commit.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A setting is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The stored state is sound, but unsafe to use with these settings.
    #[error("{0}")]
    Conflict(String),
    /// The state could not be read or written.
    #[error(transparent)]
    State(#[from] StateError),
}

impl From<StoreError> for Error {
    fn from(cause: StoreError) -> Self {
        Self::State(cause.into())
    }
}
