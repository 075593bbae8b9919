//! The unbroken spans of offsets that have come.
//!
//! When a partition's leader moves away and back, another instance judges the records between, and may pass old
//! copies. Nothing from before such a gap may count. No batch names its partition, so one is taken to go on from any
//! span that ends where it begins. That may be another partition's span, which hides the gap. But the partition's own
//! span has then stopped short, so what holds for the current span and for every stopped one holds for the partition.

use super::entry::{Entry, Offset, SpanId};
use super::trail::Trail;
use crate::change::Change;

const KEPT_SPANS: usize = 512;

#[derive(Debug, Clone, Copy, Default)]
struct Span {
    /// Every offset from here on has come, in this span or in one that it overlaps.
    first: Offset,
    next: Offset,
    /// The offset of its own first batch.
    began: Offset,
    /// It is a replay that must get this far to catch up. If it stops short, its keys stand where it stopped.
    catches_up_at: Offset,
    /// The first of the spans that it replays, or itself.
    original: SpanId,
    /// Before this offset, its batches may be of another partition than those after it.
    crossed_at: Offset,
    /// A replay has gone back over it, so nothing goes on from its end.
    is_closed: bool,
    /// Of the partition that stands at its end.
    trail: Option<Trail>,
}

impl Span {
    fn ends_at(&self, offset: Offset) -> bool {
        self.next == offset && !self.is_closed
    }
}

#[derive(Debug)]
pub struct Spans {
    spans: Box<[Span]>,
    begun: u64,
    pub current: SpanId,
    batch_first: Offset,
}

impl Spans {
    pub fn new() -> Self {
        Self { spans: vec![Span::default(); KEPT_SPANS].into(), begun: 0, current: 0, batch_first: 0 }
    }

    /// Adds a batch to the span that ends at `first`. Returns false if there is none.
    pub fn extend(&mut self, first: Offset, next: Offset) -> bool {
        self.batch_first = first;
        let Some(found) = self.kept().find(|&id| self.spans[slot(id)].ends_at(first)) else { return false };
        // Where several spans end at one offset, the batch may belong to any, and the others to the rest.
        let level = self.kept().map(|id| &self.spans[slot(id)]).filter(|span| span.ends_at(first));
        if level.clone().count() > 1 {
            let trail = level.map(|span| span.trail).reduce(Trail::either).flatten();
            for span in self.spans.iter_mut().filter(|span| span.ends_at(first)) {
                (span.trail, span.crossed_at) = (trail, first);
            }
        }
        (self.current, self.spans[slot(found)].next) = (found, next);
        true
    }

    /// Begins a span: of another partition, of the broker's replay, or after a gap.
    pub fn begin(&mut self, first: Offset, next: Offset) {
        self.current = self.begun as SpanId;
        self.begun += 1;
        self.spans[slot(self.current)] = Span { first, next, began: first, original: self.current, ..Span::default() };
    }

    /// Says whether no gap lies between an earlier span and the current one.
    pub fn reaches(&self, earlier: SpanId) -> bool {
        let age = (self.begun as SpanId).wrapping_sub(earlier).wrapping_sub(1);
        let (earlier, current) = (&self.spans[slot(earlier)], &self.spans[slot(self.current)]);
        let needed = if earlier.next < earlier.catches_up_at { current.began } else { current.first };
        usize::from(age) < KEPT_SPANS && earlier.next >= needed
    }

    /// Takes note of the batch's next change.
    pub fn follow(&mut self, change: &Change, offset: Offset) {
        let trail = &mut self.spans[slot(self.current)].trail;
        *trail = Trail::extended(*trail, change, offset);
    }

    pub fn current_trail(&self) -> Option<Trail> {
        self.spans[slot(self.current)].trail
    }

    /// Returns the trail of each span that may have gone on from `entry`, and has stopped short of the batch in hand.
    pub fn stopped_trails(&self, entry: &Entry) -> impl Iterator<Item = Option<Trail>> + use<'_> {
        let (earlier, current) = (&self.spans[slot(entry.span)], &self.spans[slot(self.current)]);
        let has_come_straight = earlier.original == current.original && entry.offset >= current.crossed_at;
        let between = if has_come_straight { 0..0 } else { entry.offset.saturating_add(1)..self.batch_first };
        self.kept()
            .map(|id| &self.spans[slot(id)])
            .filter(move |span| between.contains(&span.next))
            .map(|span| span.trail)
    }

    /// Takes note that the current span replays an earlier one.
    pub fn overtake(&mut self, earlier: SpanId) {
        self.spans[slot(earlier)].is_closed |= earlier != self.current;
        let Span { next, original, crossed_at, .. } = self.spans[slot(earlier)];
        let current = &mut self.spans[slot(self.current)];
        current.catches_up_at = current.catches_up_at.max(next);
        (current.original, current.crossed_at) = (original, current.crossed_at.max(crossed_at));
    }

    /// Takes note that an earlier span is of the current one's partition, since they share a key.
    pub fn join(&mut self, earlier: SpanId) {
        if earlier != self.current && self.reaches(earlier) {
            let left = &mut self.spans[slot(earlier)];
            left.catches_up_at = 0;
            // Whatever goes on from its end is another partition.
            if !left.is_closed {
                left.crossed_at = left.next;
            }
            let first = self.spans[slot(earlier)].first;
            let current = &mut self.spans[slot(self.current)];
            current.first = current.first.min(first);
        }
    }

    /// Returns the newest first.
    fn kept(&self) -> impl Iterator<Item = SpanId> + Clone + use<> {
        (self.begun.saturating_sub(KEPT_SPANS as u64)..self.begun).rev().map(|serial| serial as SpanId)
    }
}

fn slot(id: SpanId) -> usize {
    usize::from(id) % KEPT_SPANS
}
