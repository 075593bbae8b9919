//! The last few truncates.
//!
//! A truncate has an order against the rows only on a topic of one partition, which is assumed until there is proof
//! of more.

use super::census::Census;
use super::entry::{Offset, SpanId};
use super::spans::Spans;
use super::window::Window;
use crate::change::{Change, Fingerprint};

const KEPT_TRUNCATES: usize = 32;

#[derive(Debug)]
pub struct Truncates {
    /// Those that have passed, and need not pass again.
    standing: Vec<Truncate>,
    pub census: Census,
}

#[derive(Debug)]
struct Truncate {
    name: Fingerprint,
    address: u64,
    delivered: Delivered,
    span: SpanId,
}

/// A copy on another partition can be delivered first, so only the broker's time says which is the original.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Delivered {
    pub timestamp_ms: Option<i64>,
    pub offset: Offset,
}

impl Truncates {
    pub fn new() -> Self {
        Self { standing: Vec::new(), census: Census::new() }
    }

    /// Returns the offset at which this truncate has passed.
    #[cold]
    pub fn find(&self, name: Fingerprint, now: Delivered, spans: &Spans) -> Option<Offset> {
        let is_in_order = |it: &Truncate| it.delivered.offset <= now.offset && spans.reaches(it.span);
        let proves = |it: &&Truncate| it.name == name && it.delivered <= now && (!self.have_order() || is_in_order(it));
        self.standing.iter().rfind(proves).map(|original| original.delivered.offset)
    }

    /// A truncate that has passed may be old. All that came after it must then come again, and is forgotten.
    #[cold]
    pub fn forget_what_follows(&mut self, change: &Change, is_known: bool, window: &mut Window) {
        let (address, span, have_order) = (change.position.address, window.spans.current, self.have_order());
        window.forget_from(address, |entry| have_order || entry.span == span);
        self.standing.retain(|later| later.address < address || !have_order || is_known);
    }

    /// Takes note of a truncate that has passed.
    #[cold]
    pub fn note(&mut self, change: &Change, delivered: Delivered, span: SpanId) {
        if self.standing.len() == KEPT_TRUNCATES {
            self.standing.remove(0);
        }
        self.standing.push(Truncate { name: change.fingerprint, address: change.position.address, delivered, span });
    }

    /// A change at `address` has passed. If it brings back a row that a truncate removed, that must pass again.
    pub fn revive(&mut self, address: u64, offset: Offset) {
        if !self.standing.is_empty() && self.have_order() {
            self.standing.retain(|truncate| truncate.address < address || truncate.delivered.offset >= offset);
        }
    }

    fn have_order(&self) -> bool {
        !self.census.proves_several_partitions()
    }
}
