//! What a rule gives: a verdict, and the doubt that the record leaves behind.

use crate::dedup::{Original, Reason, Verdict};

/// How long a record that may be an old copy leaves its row in doubt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Doubt {
    /// The record is no old copy, which ends any doubt of its row.
    #[default]
    None,
    /// The record is at its row's newest position. Moving up shows that the position was played to its end.
    UntilMovedUp,
    /// Only an undoubted change ends the doubt.
    UntilNewChange,
    /// The same, also for the row's next doubtful records, since positions no longer give the row's order.
    OutOfPlace,
}

impl Doubt {
    pub fn exists(self) -> bool {
        self != Self::None
    }

    /// Returns what is left once the record's visit is over, and no move up has ended it.
    pub fn outside_visit(self) -> Self {
        if self == Self::UntilMovedUp { Self::UntilNewChange } else { self }
    }
}

/// Whose known changes must pass again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// At most those of the record's own row.
    OwnRow,
    /// Those of every key in the partition.
    EveryKey,
    /// Those without a key too.
    EveryRow,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Decision {
    pub verdict: Verdict,
    pub doubt: Doubt,
    pub reach: Reach,
}

impl Decision {
    pub(super) fn pass(reason: Reason, doubt: Doubt) -> Self {
        debug_assert!(reason.passes(), "{reason:?} is a reason to drop");
        Self { verdict: reason.into(), doubt, reach: Reach::OwnRow }
    }

    /// The only drop that the promises allow, so it takes its proof.
    pub(super) fn repeat(original: Original) -> Self {
        let verdict = Verdict { reason: Reason::Repeat, original: Some(original) };
        Self { verdict, doubt: Doubt::None, reach: Reach::OwnRow }
    }

    pub(super) fn below_mark() -> Self {
        Self { verdict: Reason::BelowMark.into(), doubt: Doubt::None, reach: Reach::OwnRow }
    }

    pub(super) fn reaching(self, reach: Reach) -> Self {
        debug_assert!(self.verdict.passes(), "a dropped record reaches no sink, and so raises no doubt");
        Self { reach, ..self }
    }
}
