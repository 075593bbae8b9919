//! What is remembered of one record that passed.

use crate::change::{Fingerprint, RowId};
use crate::dedup::rules::{Clock, Doubt};
use crate::limits::{MAX_PARTITIONS, MAX_SOURCES_PER_PARTITION};

/// The clock counts a filter's entries. At a million a second, it gets here in nine years.
pub const MAX_CLOCK: Clock = 1 << 48;

/// Packed, because a window is a million of these.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed(4))]
pub struct Entry {
    /// Zero for a record that has none, and is noted only to put its row in doubt.
    pub fingerprint: Fingerprint,
    pub row: Option<RowId>,
    /// The highest address that its row had reached.
    pub highest: u64,
    /// [`Entry::NO_OFFSET`] if it had none.
    pub offset: i64,
    pub clock: Clock,
    pub tag: Tag,
}

/// 17 bits of the partition's number in this filter, 12 of the source's in that partition, 1 that says "transient"
/// and 2 of doubt.
#[derive(Debug, Clone, Copy)]
pub struct Tag(u32);

const _: () = assert!(MAX_PARTITIONS <= 1 << 17 && MAX_SOURCES_PER_PARTITION <= 1 << 12);

impl Tag {
    /// A transient entry proves nothing once the mark has moved on.
    pub fn new(partition: usize, source: usize, is_transient: bool, doubt: Doubt) -> Self {
        Self((partition as u32) << 15 | (source as u32) << 3 | u32::from(is_transient) << 2 | doubt as u32)
    }
}

impl Entry {
    pub const NO_OFFSET: i64 = i64::MIN;

    pub fn clock(&self) -> Clock {
        self.clock
    }

    pub fn partition(&self) -> usize {
        self.tag.0 as usize >> 15
    }

    pub fn source(&self) -> usize {
        self.tag.0 as usize >> 3 & 0xfff
    }

    pub fn is_transient(&self) -> bool {
        self.tag.0 & 4 != 0
    }

    /// Returns the doubt that it brought. `Source::doubt_of` says whether that still stands.
    pub fn doubt(&self) -> Doubt {
        [Doubt::None, Doubt::UntilMovedUp, Doubt::UntilNewChange, Doubt::OutOfPlace][self.tag.0 as usize & 3]
    }

    pub fn in_partition(self, partition: usize) -> Self {
        Self { tag: Tag::new(partition, self.source(), self.is_transient(), self.doubt()), ..self }
    }

    pub fn offset(&self) -> Option<i64> {
        Some(self.offset).filter(|&offset| offset != Self::NO_OFFSET)
    }

    /// Says whether it is worth keeping once it has left the window.
    pub fn can_prove_later(&self) -> bool {
        self.name().is_some() && !self.is_transient()
    }

    pub fn is(&self, name: Fingerprint) -> bool {
        name == { self.fingerprint }
    }

    /// Returns its fingerprint, if it has one.
    pub fn name(&self) -> Option<Fingerprint> {
        Some(self.fingerprint).filter(|&fingerprint| fingerprint != Fingerprint::default())
    }
}
