//! Offsets tell the broker's replays from the source's.
//!
//! A host that cannot commit after its output may be given a record again whose output was lost. That record is
//! neither a repeat nor a twin: it gets the verdict that it got before, and changes nothing.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Case;
use super::failover::MAX_TWINS;
use crate::change::{Event, Reading};
use crate::dedup::{Delivery, Reason, Verdict};
use crate::store::StateError;

const MAX_RUNS: usize = 256;

/// The offsets that were dropped lately. Repeats come in runs, so few are needed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Drops {
    /// The first and last offset of each run, in order.
    runs: VecDeque<(i64, i64)>,
    /// The runs are complete from this offset on.
    known_from: Option<i64>,
}

impl Drops {
    fn note(&mut self, offset: i64, is_dropped: bool) {
        self.known_from.get_or_insert(offset);
        match self.runs.back_mut() {
            _ if !is_dropped => {}
            Some((_, last)) if last.checked_add(1) == Some(offset) => *last = offset,
            _ => self.runs.push_back((offset, offset)),
        }
        if self.runs.len() > MAX_RUNS {
            self.known_from = self.runs.pop_front().map(|(_, last)| last + 1);
        }
    }

    /// Says whether the record at `offset` was dropped, if that is known.
    fn contain(&self, offset: i64) -> Option<bool> {
        let run = self.runs.get(self.runs.partition_point(|&(_, last)| last < offset));
        (offset >= self.known_from?).then(|| run.is_some_and(|&(first, _)| first <= offset))
    }
}

impl Case<'_> {
    /// Returns a verdict if the broker has delivered this record before.
    #[inline(always)]
    pub(super) fn judge_if_met_again(&mut self, reading: &Reading) -> Result<Option<Verdict>, StateError> {
        match (self.offset, self.standing().last_offset) {
            (Some(offset), Some(last)) if offset <= last => self.judge_as_before(offset, reading).map(Some),
            // Without its offset, a repeat cannot be told from a replay.
            (None, _) => self.pass_unnamed(reading.row, Reason::BrokerReplay).map(Some),
            _ => Ok(None),
        }
    }

    #[inline(always)]
    pub(super) fn doubt_after_gap(&mut self) {
        let is_gap = |(offset, last): (i64, i64)| offset > last.saturating_add(1);
        if self.settings.gaps_hide_records && self.offset.zip(self.standing().last_offset).is_some_and(is_gap) {
            self.doubt_partition();
        }
    }

    /// Records have gone by unseen, or have come out of order.
    #[cold]
    pub(super) fn doubt_partition(&mut self) {
        let now = self.memory.window.clock();
        self.standing().doubt_everything(now);
        self.standing().drops = Drops::default();
        self.ledger().is_from_start = false;
    }

    #[inline(always)]
    pub(super) fn note_offset(&mut self, verdict: Verdict) {
        let Some(offset) = self.offset else { return };
        if self.standing().last_offset.replace(offset).is_none() {
            self.ledger().is_from_start = offset == 0;
        }
        if self.settings.delivery == Delivery::Replayed {
            self.standing().drops.note(offset, !verdict.passes());
        }
    }

    #[cold]
    fn judge_as_before(&mut self, offset: i64, reading: &Reading) -> Result<Verdict, StateError> {
        // A topic that was made anew has other records at the old offsets, so an offset alone drops nothing.
        let original = match reading.event {
            Event::Change(change) => self.memory.window.find(change.fingerprint).or_else(|| {
                change.gtid.and_then(|_| self.memory.window.first_of_family(change.fingerprint.family, 0, MAX_TWINS))
            }),
            Event::Marker(name) => self.memory.window.find(name),
            Event::Identified(event) => self.memory.window.find(event.name),
            Event::Tombstone(_) => self.latest(reading.row, 0)?,
            _ => None,
        };
        match (self.standing().drops.contain(offset), original) {
            (Some(true), Some(original)) => return Ok(self.repeat_of(&original)),
            (Some(false), _) => {}
            // This may be an old copy, so the copies that follow it must pass as well.
            _ => self.doubt_partition(),
        }
        Ok(Reason::BrokerReplay.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_up_to_the_end_of_a_forgotten_run_are_unknown() {
        let mut drops = Drops::default();
        (0..2 * MAX_RUNS as i64).for_each(|offset| drops.note(offset, offset % 2 == 1));
        assert_eq!([0, 1].map(|offset| drops.contain(offset)), [Some(false), Some(true)]);
        drops.note(10_000, true);
        assert_eq!([1, 2, 3].map(|offset| drops.contain(offset)), [None, Some(false), Some(true)]);
    }
}
