//! The unbroken runs of offsets that have come.
//!
//! When a partition's leader moves away and back, another instance judges the records between, and may pass old
//! copies. Nothing from before such a gap may count. No batch names its partition, so one is taken to go on from any
//! run that ends where it begins. That may be another partition's run, which hides the gap. But the partition's own
//! run has then stopped short, so what holds for the current run and for every stopped one holds for the partition.

use super::Offset;
use super::entry::Entry;
use super::trail::Trail;
use crate::change::Change;

/// Counts the runs, and wraps.
pub type RunId = u16;

const KEPT_RUNS: usize = 512;

#[derive(Debug, Clone, Copy, Default)]
struct Run {
    /// Every offset from here on has come, in this run or in one that it overlaps.
    first: Offset,
    next: Offset,
    /// The offset of its own first batch.
    began: Offset,
    /// It is a replay that must get this far to catch up. If it stops short, its keys stand where it stopped.
    catches_up_at: Offset,
    /// The first of the runs that it replays, or itself.
    original: RunId,
    /// Before this offset, its batches may be of another partition than those after it.
    crossed_at: Offset,
    /// A replay has gone back over it, so nothing goes on from its end.
    is_closed: bool,
    /// Of the partition that stands at its end.
    trail: Option<Trail>,
}

impl Run {
    fn ends_at(&self, offset: Offset) -> bool {
        self.next == offset && !self.is_closed
    }
}

#[derive(Debug)]
pub struct Runs {
    runs: Box<[Run]>,
    begun: u64,
    pub current: RunId,
    batch_first: Offset,
}

impl Runs {
    pub fn new() -> Self {
        Self { runs: vec![Run::default(); KEPT_RUNS].into(), begun: 0, current: 0, batch_first: 0 }
    }

    /// Adds a batch to the run that ends at `first`. Returns false if there is none.
    pub fn extend(&mut self, first: Offset, next: Offset) -> bool {
        self.batch_first = first;
        let Some(found) = self.kept().find(|&id| self.runs[slot(id)].ends_at(first)) else { return false };
        // Where several runs end at one offset, the batch may belong to any, and the others to the rest.
        let level = self.kept().map(|id| &self.runs[slot(id)]).filter(|run| run.ends_at(first));
        if level.clone().count() > 1 {
            let trail = level.map(|run| run.trail).reduce(Trail::either).flatten();
            for run in self.runs.iter_mut().filter(|run| run.ends_at(first)) {
                (run.trail, run.crossed_at) = (trail, first);
            }
        }
        (self.current, self.runs[slot(found)].next) = (found, next);
        true
    }

    /// Begins a run: of another partition, of the broker's replay, or after a gap.
    pub fn begin(&mut self, first: Offset, next: Offset) {
        self.current = self.begun as RunId;
        self.begun += 1;
        self.runs[slot(self.current)] = Run { first, next, began: first, original: self.current, ..Run::default() };
    }

    /// Says whether no gap lies between an earlier run and the current one.
    #[inline]
    pub fn reaches(&self, earlier: RunId) -> bool {
        let age = (self.begun as RunId).wrapping_sub(earlier).wrapping_sub(1);
        let (earlier, current) = (&self.runs[slot(earlier)], &self.runs[slot(self.current)]);
        let needed = if earlier.next < earlier.catches_up_at { current.began } else { current.first };
        usize::from(age) < KEPT_RUNS && earlier.next >= needed
    }

    /// Takes note of the batch's next change.
    #[inline]
    pub fn follow(&mut self, change: &Change, offset: Offset) {
        let trail = &mut self.runs[slot(self.current)].trail;
        *trail = Trail::extended(*trail, change, offset);
    }

    #[inline]
    pub fn current_trail(&self) -> Option<Trail> {
        self.runs[slot(self.current)].trail
    }

    /// Returns the trail of each run that may have gone on from `entry`, and has stopped short of the batch in hand.
    pub fn stopped_trails(&self, entry: &Entry) -> impl Iterator<Item = Option<Trail>> + use<'_> {
        let (earlier, current) = (&self.runs[slot(entry.run)], &self.runs[slot(self.current)]);
        let has_come_straight = earlier.original == current.original && entry.offset >= current.crossed_at;
        let between = if has_come_straight { 0..0 } else { entry.offset.saturating_add(1)..self.batch_first };
        self.kept().map(|id| &self.runs[slot(id)]).filter(move |run| between.contains(&run.next)).map(|run| run.trail)
    }

    /// Takes note that the current run replays an earlier one.
    pub fn overtake(&mut self, earlier: RunId) {
        self.runs[slot(earlier)].is_closed |= earlier != self.current;
        let Run { next, original, crossed_at, .. } = self.runs[slot(earlier)];
        let current = &mut self.runs[slot(self.current)];
        current.catches_up_at = current.catches_up_at.max(next);
        (current.original, current.crossed_at) = (original, current.crossed_at.max(crossed_at));
    }

    /// Takes note that an earlier run is of the current one's partition, since they share a key.
    #[inline]
    pub fn join(&mut self, earlier: RunId) {
        if earlier != self.current && self.reaches(earlier) {
            let left = &mut self.runs[slot(earlier)];
            left.catches_up_at = 0;
            // Whatever goes on from its end is another partition.
            if !left.is_closed {
                left.crossed_at = left.next;
            }
            let first = self.runs[slot(earlier)].first;
            let current = &mut self.runs[slot(self.current)];
            current.first = current.first.min(first);
        }
    }

    /// Returns the newest first.
    fn kept(&self) -> impl Iterator<Item = RunId> + Clone + use<> {
        (self.begun.saturating_sub(KEPT_RUNS as u64)..self.begun).rev().map(|serial| serial as RunId)
    }
}

#[inline]
fn slot(id: RunId) -> usize {
    usize::from(id) % KEPT_RUNS
}
