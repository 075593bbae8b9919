//! Pass or drop, for a module that deduplicates or suppresses.

use floodmark::dedup::Reason;

/// What a module makes of one record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The record passes, or is dropped, for this reason.
    Judged(Reason),
    /// Some part of the view has to be recomputed for the record.
    Recompute,
    /// Each of the record's view partitions has seen something newer.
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
