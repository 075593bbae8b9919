//! The unbroken runs of offsets that have come.
//!
//! When a partition's leader moves away and back, another instance judges the records between, and may pass old
//! copies. Nothing from before such a gap may count. No batch names its partition, so one is taken to go on from any
//! run that ends where it begins.

use super::Offset;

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
    /// Before this offset, its batches may be of another partition than those after it.
    crossed_at: Offset,
    /// A replay has gone back over it, so nothing goes on from its end.
    is_closed: bool,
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
}

impl Runs {
    pub fn new() -> Self {
        Self { runs: vec![Run::default(); KEPT_RUNS].into(), begun: 0, current: 0 }
    }

    /// Adds a batch to the run that ends at `first`. Returns false if there is none.
    pub fn extend(&mut self, first: Offset, next: Offset) -> bool {
        let newest_first = (self.begun.saturating_sub(KEPT_RUNS as u64)..self.begun).rev();
        let mut kept = newest_first.map(|serial| serial as RunId);
        let Some(found) = kept.find(|&id| self.runs[slot(id)].ends_at(first)) else { return false };
        // Where two runs end at one offset, the batch may belong to either.
        for other in kept {
            if self.runs[slot(other)].ends_at(first) {
                (self.runs[slot(other)].crossed_at, self.runs[slot(found)].crossed_at) = (first, first);
            }
        }
        (self.current, self.runs[slot(found)].next) = (found, next);
        true
    }

    /// Begins a run: of another partition, of the broker's replay, or after a gap.
    pub fn begin(&mut self, first: Offset, next: Offset) {
        self.current = self.begun as RunId;
        self.begun += 1;
        self.runs[slot(self.current)] = Run { first, next, began: first, ..Run::default() };
    }

    /// Says whether no gap lies between an earlier run and the current one.
    #[inline]
    pub fn reaches(&self, earlier: RunId) -> bool {
        let age = (self.begun as RunId).wrapping_sub(earlier).wrapping_sub(1);
        let (earlier, current) = (&self.runs[slot(earlier)], &self.runs[slot(self.current)]);
        let needed = if earlier.next < earlier.catches_up_at { current.began } else { current.first };
        usize::from(age) < KEPT_RUNS && earlier.next >= needed
    }

    /// Says whether each batch since `offset` of the run `earlier` could only go on from the one before it.
    #[inline]
    pub fn has_come_straight_from(&self, earlier: RunId, offset: Offset) -> bool {
        earlier == self.current && offset >= self.runs[slot(earlier)].crossed_at
    }

    /// Takes note that the current run replays an earlier one.
    pub fn overtake(&mut self, earlier: RunId) {
        self.runs[slot(earlier)].is_closed |= earlier != self.current;
        let next = self.runs[slot(earlier)].next;
        let current = &mut self.runs[slot(self.current)];
        current.catches_up_at = current.catches_up_at.max(next);
    }

    /// Takes note that an earlier run is of the current one's partition, since they share a key.
    #[inline]
    pub fn join(&mut self, earlier: RunId) {
        if earlier != self.current && self.reaches(earlier) {
            // Whatever goes on from the earlier run's end is another partition.
            let left = &mut self.runs[slot(earlier)];
            (left.catches_up_at, left.crossed_at) = (0, left.next);
            let first = self.runs[slot(earlier)].first;
            let current = &mut self.runs[slot(self.current)];
            current.first = current.first.min(first);
        }
    }
}

#[inline]
fn slot(id: RunId) -> usize {
    usize::from(id) % KEPT_RUNS
}
