//! What is remembered of one record, whether it passed or not. A key's latest entry says where the key stands.

use crate::change::{Change, Fingerprint, RowId};
use crate::dedup::rules::{Decision, Delete, Doubt, Fate, Reach, RowHistory};

/// A record's place in its partition.
pub type Offset = u64;

/// Counts the unbroken spans of offsets, and wraps.
pub type SpanId = u16;

/// One thing that is true or false of an entry.
#[derive(Debug, Clone, Copy)]
pub enum Fact {
    /// Nothing from before its visit counts in it, most often because it began above all that its key had reached.
    FreshVisit,
    /// Its visit may have been joined half way: it is the key's first, or may follow a gap.
    FirstVisit,
    /// Its visit is at its key's highest address.
    AtHighest,
    /// Its partition has gone on upwards from its key's highest address, so no further twin can come there.
    PlayedOut,
    /// Its partition went on to another position, which ended the visit.
    Left,
    /// It is a delete that a tombstone may follow.
    Delete,
    /// It was dropped.
    Dropped,
    /// It counts for nothing any more.
    Forgotten,
}

/// The facts that hold for the rest of a visit.
const VISIT_FACTS: u8 = (1 << Fact::Delete as u8) - 1;

/// Packed, and with hashes and distances cut short wherever an error cannot lose a change.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed(4))]
pub struct Entry {
    pub row: RowId,
    /// Zero if the record has no name. With `member` and `row`, 144 bits name a change.
    pub family: u64,
    pub offset: Offset,
    /// The highest address that its key had reached, in any source.
    pub highest: u64,
    member: u16,
    pub span: SpanId,
    /// Stands for the position of its visit.
    place: u16,
    /// Stands for the source's time when its visit began.
    time: u16,
    /// How many offsets ago its visit began.
    visit_age: u16,
    /// How many offsets ago a record of its key last passed.
    pass_age: u16,
    /// Which of several equal changes in its visit it is.
    pub occurrence: u16,
    pub doubt: Doubt,
    facts: u8,
}

const _: () = assert!(size_of::<Entry>() == 48, "a byte more costs a transform hundreds of records");

impl Entry {
    /// Returns an entry without a name, which leaves its key standing where `latest` did.
    pub fn after(latest: Option<&Self>, row: RowId, offset: Offset) -> Self {
        let blank = Self {
            row,
            family: 0,
            member: 0,
            offset,
            highest: 0,
            span: 0,
            place: 0,
            time: 0,
            visit_age: 0,
            pass_age: 0,
            occurrence: 0,
            doubt: Doubt::None,
            facts: 0,
        };
        let Some(&latest) = latest else { return blank };
        let distance = u16::try_from(offset - latest.offset).unwrap_or(u16::MAX);
        Self {
            highest: latest.highest,
            place: latest.place,
            time: latest.time,
            visit_age: latest.visit_age.saturating_add(distance),
            pass_age: latest.pass_age.saturating_add(distance),
            doubt: latest.doubt,
            facts: latest.facts & VISIT_FACTS,
            ..blank
        }
    }

    /// Returns the short hash of a change's position.
    pub fn place_of(change: &Change) -> u16 {
        short_hash(change.position.address ^ change.position.tie.rotate_left(29) ^ change.source)
    }

    /// MySQL misdates the rest of a transaction in which it resumes, so at another time a copy can look new.
    pub fn has_time_of(&self, change: &Change) -> bool {
        self.time == time_of(change)
    }

    pub fn is_at(&self, place: u16) -> bool {
        self.place == place
    }

    pub fn begin_visit(&mut self, change: &Change) {
        let is_played_out = self.is(Fact::PlayedOut) && change.position.address <= self.highest;
        (self.place, self.visit_age, self.facts) = (Self::place_of(change), 0, 0);
        self.note(Fact::PlayedOut, is_played_out);
        (self.time, self.doubt) = (time_of(change), self.doubt.outside_visit());
    }

    /// For an event without a position, its connector's run takes that place. Returns whether the run is another.
    pub fn enter_run(&mut self, run: u64) -> bool {
        std::mem::replace(&mut self.place, short_hash(run)) != self.place
    }

    /// Says whether its visit may have begun after `offset`.
    pub fn visit_began_after(&self, offset: Offset) -> bool {
        self.offset - Offset::from(self.visit_age) > offset
    }

    /// Returns the offset at which its visit began, or an earlier one.
    pub fn visit_began(&self) -> Offset {
        if self.visit_age == u16::MAX { 0 } else { self.offset - Offset::from(self.visit_age) }
    }

    pub fn set_name(&mut self, name: Fingerprint, occurrence: u16) {
        (self.family, self.member, self.occurrence) = (name.family, name.member as u16, occurrence);
    }

    /// Returns the part of its fingerprint that is kept.
    pub fn name(&self) -> Fingerprint {
        Fingerprint { family: self.family, member: self.member.into() }
    }

    /// Says whether two entries of one family stand for the same occurrence of the same change.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        (self.member, self.occurrence) == (other.member, other.occurrence)
    }

    pub fn apply(&mut self, decision: &Decision) {
        self.note(Fact::Dropped, !decision.verdict.passes());
        if decision.verdict.passes() {
            (self.doubt, self.pass_age) = (decision.doubt, 0);
        }
        if decision.reach != Reach::OwnRow {
            self.visit_age = 0;
        }
    }

    /// Returns what the rules of doubt need to know of its key.
    pub fn row_history(&self) -> RowHistory {
        RowHistory {
            passed_at: self.offset - Offset::from(self.pass_age),
            name: self.name(),
            highest: Some(self.highest),
            doubt: self.doubt,
            is_in_visit: false,
        }
    }

    /// Ends its visit. If the partition moves up, the position has been played to its end, and the key is up to date.
    pub fn leave(&mut self, moves_up: bool) {
        self.note(Fact::Left, true);
        self.note(Fact::PlayedOut, moves_up && self.is(Fact::AtHighest));
        if moves_up && self.doubt == Doubt::UntilMovedUp {
            self.doubt = Doubt::None;
        }
    }

    /// Returns it as a delete, if it is one that a tombstone may follow.
    pub fn as_delete(&self) -> Option<Delete> {
        let fate = match (self.is(Fact::Dropped), self.occurrence) {
            (false, _) => Fate::New,
            // Such a record is dropped before it is counted.
            (true, 0) => Fate::BelowMark,
            (true, _) => Fate::Other,
        };
        let address = if self.is(Fact::AtHighest) { self.highest } else { 0 };
        self.is(Fact::Delete).then(|| Delete { name: self.name(), address, fate, is_in_visit: true })
    }

    pub fn is(&self, fact: Fact) -> bool {
        self.facts & 1 << fact as u8 != 0
    }

    pub fn note(&mut self, fact: Fact, holds: bool) {
        self.facts |= u8::from(holds) << fact as u8;
    }
}

fn time_of(change: &Change) -> u16 {
    short_hash(change.time_ms.unwrap_or(0).cast_unsigned())
}

fn short_hash(word: u64) -> u16 {
    (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u16
}
