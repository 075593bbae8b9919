//! What the Redpanda transform and the Fluvio SmartModule share: their settings, suppression, and their log.

pub mod footprint;
mod settings;
mod summary;
mod suppress;

pub use settings::{Broker, Settings};
pub use summary::Summary;
pub use suppress::Suppressor;

use crate::dedup::Reason;

/// What a module makes of one record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It passes, or is dropped, for this reason.
    Judged(Reason),
    /// Some part of the view has to be recomputed for it.
    Recompute,
    /// Each of its view partitions has seen something newer.
    Suppressed,
}

impl Outcome {
    /// Says whether the record belongs in the output.
    #[inline]
    pub fn passes(self) -> bool {
        match self {
            Self::Judged(reason) => reason.passes(),
            Self::Recompute => true,
            Self::Suppressed => false,
        }
    }

    /// Returns the name that logs and headers use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Judged(reason) => reason.name(),
            Self::Recompute => "recompute",
            Self::Suppressed => "suppressed",
        }
    }
}
