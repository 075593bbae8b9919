//! Have I passed this change already?
//!
//! A [`Filter`] reads each record as a change. The `rules` ask its `history` for facts and give a verdict, and a
//! commit writes that history out in the `stored` format. [`unpartitioned`] has the same rules on a smaller history.

mod error;
mod filter;
mod history;
mod notices;
mod report;
mod rules;
mod settings;
mod stored;
mod time_range;
pub mod unpartitioned;
mod verdict;

pub use error::Error;
pub use filter::Filter;
pub use history::by_partition::RECORDS_AHEAD;
pub use notices::Notice;
pub use report::{Counters, PartitionStatus, Reach, Stats};
pub use settings::{DEFAULT_REREAD_DEPTH, DEFAULT_WINDOW, Delivery, Settings, Sink, Strategy};
pub use stored::{bookmark, partition_of_key, reach, reset, status};
pub use time_range::{TimeRange, epoch_ms};
pub use verdict::{Original, Reason, Verdict};
