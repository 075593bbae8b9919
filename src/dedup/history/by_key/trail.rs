//! What is sure of the way that a partition has taken through one source's log, although its batches name no partition.

use super::entry::{Entry, Offset};
use crate::change::{Change, Position};

#[derive(Debug, Clone, Copy)]
pub struct Trail {
    source: u64,
    /// The partition has had a change at least this high, at `peak_at` or later.
    peak: Position,
    peak_at: Offset,
    /// It has gone from one position to another, at this offset or later.
    moved_at: Offset,
    /// Stands for the position of its last change, if that is known.
    place: Option<u16>,
}

impl Trail {
    /// Returns the trail after the partition's next change. A source that orders only each key leaves none.
    pub fn extended(trail: Option<Self>, change: &Change, offset: Offset) -> Option<Self> {
        let (source, place) = (change.source, Some(Entry::place_of(change)));
        let start = Self { source, peak: change.position, peak_at: offset, moved_at: 0, place };
        let Some(trail) = trail.filter(|trail| trail.source == source) else {
            return change.has_one_order.then_some(start);
        };
        let moved_at = if trail.place.is_some() && trail.place != place { offset } else { trail.moved_at };
        Some(Self { moved_at, place, ..if change.position.is_below(&trail.peak) { trail } else { start } })
    }

    /// Returns what holds whichever of two partitions is meant.
    pub fn either(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        let (one, other) = one.zip(other).filter(|(one, other)| one.source == other.source)?;
        Some(Self {
            source: one.source,
            peak: if one.peak.is_below(&other.peak) { one.peak } else { other.peak },
            peak_at: one.peak_at.min(other.peak_at),
            moved_at: one.moved_at.min(other.moved_at),
            place: one.place.filter(|_| one.place == other.place),
        })
    }

    /// Says whether it has left the change's position after `offset`, where it stood there.
    pub fn has_left(&self, change: &Change, offset: Offset) -> bool {
        self.source == change.source && self.moved_at > offset || self.has_gone_up(change, offset)
    }

    /// The same, for going on upwards.
    pub fn has_gone_up(&self, change: &Change, offset: Offset) -> bool {
        self.is_above(change) && self.peak_at > offset
    }

    /// Says whether it has had all the changes at the change's position.
    pub fn has_played(&self, change: &Change) -> bool {
        // An address alone can be higher in an earlier transaction.
        self.is_above(change) && self.peak.commit > 0 && change.position.commit > 0
    }

    pub fn is_above(&self, Change { source, position, .. }: &Change) -> bool {
        self.source == *source && position.is_left_upwards_by(&self.peak)
    }
}
