//! Where a key's visit ends.
//!
//! A record at another position may be another partition's, and then ends nothing. Only within a batch is it sure
//! to be the same partition that moves. Between batches, only what holds for every run that may be the key's counts.

use super::entry::{Entry, Fact};
use super::trail::Trail;
use super::{Filter, Offset};
use crate::change::{Change, Position};

/// The records of one batch that stay at one position.
#[derive(Debug, Clone, Copy)]
pub struct Stretch {
    source: u64,
    position: Position,
    place: u16,
    /// The offset at which the batch came here from another position, if it did.
    pub entered_at: Option<Offset>,
    /// The entries made since it began.
    entries: usize,
}

impl Filter {
    /// Begins a new stretch, unless the batch is at this change's position already.
    #[inline]
    pub(super) fn move_to(&mut self, change: &Change, offset: Offset) -> Stretch {
        let last = self.stretch.filter(|last| last.source == change.source);
        match last {
            Some(last) if last.position.is_same(&change.position) => return last,
            Some(last) => self.leave(&last, &change.position),
            None => {}
        }
        *self.stretch.insert(Stretch {
            source: change.source,
            position: change.position,
            place: Entry::place_of(change),
            entered_at: last.map(|_| offset),
            entries: 0,
        })
    }

    #[inline]
    pub(super) fn remember(&mut self, entry: Entry) {
        self.history.push(entry);
        if let Some(stretch) = &mut self.stretch {
            stretch.entries = stretch.entries.saturating_add(1);
        }
    }

    /// Ends the visit of `latest`, a key's last entry, if its partition has surely moved on in an earlier batch.
    #[inline]
    pub(super) fn catch_up(&self, latest: &mut Entry, change: &Change) {
        let (runs, entry) = (&self.history.runs, *latest);
        let holds_for_all = |holds: fn(&Trail, &Change, Offset) -> bool| {
            let mut trails = std::iter::once(runs.current_trail()).chain(runs.stopped_trails(&entry));
            trails.all(|trail| trail.is_some_and(|trail| holds(&trail, change, entry.offset)))
        };
        if latest.is_at(Entry::place_of(change)) && !latest.is(Fact::Left) && holds_for_all(Trail::has_left) {
            latest.leave(holds_for_all(Trail::has_gone_up));
        }
    }

    /// Says whether twins of a change may have gone by on another core, so that its count would be too low.
    ///
    /// That matters only at the key's highest address, and only if the partition had not gone above it before it left.
    #[inline]
    pub(super) fn may_follow_gap(&self, latest: &Entry, change: &Change) -> bool {
        let may_get_twins = latest.highest == change.position.address && !latest.is(Fact::PlayedOut);
        let has_played = |trail: Option<Trail>| trail.is_some_and(|trail| trail.has_played(change));
        may_get_twins && !self.has_one_partition && !self.history.runs.stopped_trails(latest).all(has_played)
    }

    /// Marks only each key's newest entry: a replay that starts inside the stretch must find its visit still open.
    #[inline]
    fn leave(&mut self, stretch: &Stretch, next: &Position) {
        let moves_up = stretch.position.is_below(next) && stretch.position.address != next.address;
        self.history.edit_newest(stretch.entries, |entry| {
            if entry.is_at(stretch.place) {
                entry.leave(moves_up);
            }
        });
    }
}
