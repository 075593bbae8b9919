//! What is remembered of one record that passed.

use crate::change::{Fingerprint, RowId};

/// Counts the entries that a filter has made. "Before" and "since" in the rules mean this order.
pub type Clock = u64;

/// At a million entries a second, the clock gets here in nine years.
pub const MAX_CLOCK: Clock = 1 << (Clock::BITS - CLOCK_SHIFT);

const CLOCK_SHIFT: u32 = 16;
const SOURCE_SHIFT: u32 = 4;
const NO_OFFSET: i64 = i64::MIN;

/// What was known of a record when it passed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags(u8);

impl Flags {
    /// It may be an old copy, so the sink may hold an old version of its row.
    pub const DOUBTFUL: Self = Self(1);
    /// It is at its row's newest position, so its doubt ends when the partition moves up from there.
    pub const NEWEST: Self = Self(2);
    /// Its row's records have come in an order that their positions do not explain.
    pub const OUT_OF_PLACE: Self = Self(4);
    /// It proves nothing once the mark has moved on.
    pub const TRANSIENT: Self = Self(8);

    #[inline]
    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    #[inline]
    pub fn with(self, flag: Self, is_set: bool) -> Self {
        Self(if is_set { self.0 | flag.0 } else { self.0 & !flag.0 })
    }
}

/// Packed, because a window is a million of these.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed(4))]
pub struct Entry {
    /// Zero for a record that has none, and is noted only to put its row in doubt.
    pub fingerprint: Fingerprint,
    pub row: Option<RowId>,
    /// The highest address that its row had reached.
    pub highest: u64,
    offset: i64,
    /// 48 bits of clock, 12 of the source's number in its partition, and 4 of flags.
    stamp: u64,
    /// The partition's number in this filter.
    pub partition: u32,
}

impl Entry {
    pub const STORED_BYTES: usize = 48;

    #[inline]
    pub fn new(clock: Clock, partition: usize, source: usize, offset: Option<i64>) -> Self {
        Self {
            fingerprint: Fingerprint::default(),
            row: None,
            highest: 0,
            offset: offset.unwrap_or(NO_OFFSET),
            stamp: clock << CLOCK_SHIFT | (source as u64) << SOURCE_SHIFT,
            partition: partition as u32,
        }
    }

    #[inline]
    pub fn clock(&self) -> Clock {
        self.stamp >> CLOCK_SHIFT
    }

    #[inline]
    pub fn source(&self) -> usize {
        usize::from(self.stamp as u16 >> SOURCE_SHIFT)
    }

    #[inline]
    pub fn flags(&self) -> Flags {
        Flags(self.stamp as u8 & 0xf)
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { stamp: self.stamp & !0xf | u64::from(flags.0), ..self }
    }

    #[inline]
    pub fn offset(&self) -> Option<i64> {
        Some(self.offset).filter(|&offset| offset != NO_OFFSET)
    }

    /// Returns its fingerprint, if it has one.
    #[inline]
    pub fn name(&self) -> Option<Fingerprint> {
        Some(self.fingerprint).filter(|&fingerprint| fingerprint != Fingerprint::default())
    }

    /// Returns six little-endian words. The partition is in the key.
    #[inline]
    pub fn to_stored(self) -> [[u8; 8]; 6] {
        let (name, row) = (self.fingerprint, self.row.map_or(0, RowId::get));
        [name.family, name.member, row, self.highest, self.offset.cast_unsigned(), self.stamp].map(u64::to_le_bytes)
    }

    #[inline]
    pub fn from_stored(bytes: &[u8; Self::STORED_BYTES], partition: usize) -> Self {
        let word = |number: usize| u64::from_le_bytes(bytes.as_chunks().0[number]);
        Self {
            fingerprint: Fingerprint { family: word(0), member: word(1) },
            row: RowId::new(word(2)),
            highest: word(3),
            offset: word(4).cast_signed(),
            stamp: word(5),
            partition: partition as u32,
        }
    }
}
