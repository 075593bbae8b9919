//! Doubt keeps a sink from being left in the past.
//!
//! A record that passes may still be an old copy. Dropping its successors would then leave the sink with an old row,
//! so they pass again, until a change that is surely new passes or the row's newest position is played to its end.

use super::{Case, Footing, NO_SOURCE, Ruling};
use crate::change::{Fingerprint, RowId};
use crate::dedup::Reason;
use crate::dedup::memory::{Clock, Flags, Occurrence};
use crate::store::StateError;

/// What the last record that passed for a row says about it.
#[derive(Debug, Clone, Copy)]
pub struct RowHistory {
    pub passed_at: Clock,
    pub fingerprint: Fingerprint,
    /// The highest address passed for the row, if it compares with the record in hand.
    pub highest: Option<u64>,
    pub is_in_doubt: bool,
    pub is_out_of_place: bool,
    /// That record has come in the present visit too, so whatever follows is no predecessor of it.
    pub is_in_visit: bool,
}

impl RowHistory {
    /// Says whether a change of this row that last passed at `clock` must pass again.
    pub fn casts_doubt_on(&self, clock: Clock, rewound_at: Option<Clock>) -> bool {
        // Across a rewind, positions cannot say which of two changes is the older.
        let spans_rewind = rewound_at.is_some_and(|rewind| clock < rewind && rewind <= self.passed_at);
        self.passed_at > clock && (self.is_in_doubt || spans_rewind)
    }

    /// Says whether the row's last output has come in this visit before `name`, although it passed after it.
    ///
    /// What passed as `name` was then a copy that was taken for a twin, and the real twin is only now here.
    pub fn comes_before(&self, name: Fingerprint) -> bool {
        self.is_in_visit && self.fingerprint != name && self.fingerprint != name.tombstone()
    }

    /// Returns the flags of a repeat that passes, and its row's highest address.
    pub fn after_passing_again(history: Option<Self>, address: u64) -> (Flags, u64) {
        // After a torn write, the archive can know a change that is higher than its row's history.
        let highest = history.and_then(|history| history.highest).unwrap_or(0).max(address);
        (doubtful(history.is_some_and(|history| history.is_out_of_place), address == highest), highest)
    }
}

/// A change that the filter does not remember.
#[derive(Debug, Clone, Copy)]
pub struct Arrival {
    pub address: u64,
    pub occurrence: Occurrence,
    /// Its position is the first seen, which may have been joined half way, or its visit has mixed times.
    pub is_suspect: bool,
    /// It lies below the first position seen, or not above the highest forgotten.
    pub may_be_missed: bool,
}

impl Arrival {
    /// Returns why it passes, what doubt it brings, and its row's highest address.
    #[inline(always)]
    pub fn assess(&self, history: Option<RowHistory>) -> (Reason, Flags, u64) {
        let highest = history.and_then(|history| history.highest);
        let is_older = highest > Some(self.address);
        let may_be_older = highest == Some(self.address) && history.is_some_and(|history| !history.is_in_visit);
        let reason = match self.occurrence {
            Occurrence::Uncounted => Reason::VisitTooLong,
            _ if self.may_be_missed => Reason::BeforeWindow,
            _ if is_older || may_be_older => Reason::OutOfOrder,
            Occurrence::Next(1) => Reason::New,
            _ => Reason::Twin,
        };
        // What follows a possible copy at one position is as likely to be one.
        let follows_doubt = highest == Some(self.address) && history.is_some_and(|history| history.is_in_doubt);
        let flags = if reason == Reason::New && !self.is_suspect && !follows_doubt {
            Flags::default()
        } else {
            doubtful(is_older || self.may_be_missed || history.is_some_and(|history| history.is_out_of_place), true)
        };
        (reason, flags, highest.unwrap_or(0).max(self.address))
    }
}

/// A row whose positions have fallen may have its newest change at any of them, so moving up settles nothing.
fn doubtful(is_out_of_place: bool, is_at_highest: bool) -> Flags {
    Flags::DOUBTFUL.with(Flags::OUT_OF_PLACE, is_out_of_place).with(Flags::NEWEST, is_at_highest && !is_out_of_place)
}

impl Case<'_> {
    pub(super) fn row_history(
        &mut self,
        source: usize,
        row: Option<RowId>,
        address: u64,
    ) -> Result<Option<RowHistory>, StateError> {
        let Some(latest) = self.latest(row, address)? else { return Ok(None) };
        // Keys move when partitions are added, and nothing orders the records of two partitions.
        if latest.partition as usize != self.partition || self.source(latest.source()).id == NO_SOURCE {
            return Ok(Some(RowHistory {
                passed_at: latest.clock(),
                fingerprint: latest.fingerprint,
                highest: Some(self.source(source).mark.highest_address()),
                is_in_doubt: true,
                is_out_of_place: true,
                is_in_visit: false,
            }));
        }
        let own = self.source(latest.source());
        let (is_in_doubt, highest) =
            (own.doubts(&latest), own.highest_of(&latest).filter(|_| latest.source() == source));
        Ok(Some(RowHistory {
            passed_at: latest.clock(),
            fingerprint: latest.fingerprint,
            highest,
            is_in_doubt,
            is_out_of_place: latest.flags().has(Flags::OUT_OF_PLACE),
            is_in_visit: highest == Some(address) && own.visit.has_met(latest.fingerprint),
        }))
    }

    /// Passes a record that cannot be named, and so may be a copy of anything.
    pub(super) fn pass_unnamed(&mut self, row: Option<RowId>, reason: Reason) -> Ruling {
        self.standing().stirred = self.memory.window.clock();
        // An entry is needed only where the record can overtake another: a named one, or one at a later offset.
        let latest = self.latest(row, 0)?;
        if row.is_none() || self.footing != Footing::Behind && latest.is_none_or(|latest| latest.name().is_none()) {
            return Ok(reason.into());
        }
        if let Some(latest) = latest.filter(|latest| latest.partition as usize == self.partition) {
            let highest = self.source(latest.source()).highest_of(&latest).unwrap_or(0);
            let flags = doubtful(latest.flags().has(Flags::OUT_OF_PLACE), false);
            self.remember(latest.source(), Fingerprint::default(), row, highest, flags);
        } else if let Some(source) = self.memory.partitions.source(self.partition, NO_SOURCE, "") {
            self.remember(source, Fingerprint::default(), row, 0, doubtful(true, false));
        }
        Ok(reason.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_that_passes_again_raises_its_rows_highest_address() {
        let history = RowHistory {
            passed_at: 1,
            fingerprint: Fingerprint::default(),
            highest: Some(5),
            is_in_doubt: true,
            is_out_of_place: false,
            is_in_visit: false,
        };
        assert_eq!([4, 9].map(|address| RowHistory::after_passing_again(Some(history), address).1), [5, 9]);
    }
}
