//! What format version 3 adds to version 2, and how an earlier value is read as one of version 3.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::frozen::{Frozen, frozen};
use super::{v1, v2};
use crate::change::Fingerprint;
use crate::dedup::history::by_partition as live;
use crate::dedup::rules::Doubt;
use crate::dedup::rules::snapshots::FirstSnapshot;
use crate::store::{StateError, value};

#[derive(Debug, Serialize, Deserialize)]
pub struct Head {
    pub v2: v2::Head,
    pub state: PartitionState,
    pub history: History,
}

/// What a head says of its partition's history.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct History {
    /// Only the chunks that begin from here, and before `open_from`, count.
    pub from: u64,
    /// The window's stored entries from here on that have left the window make the open chunk.
    pub open_from: u64,
    /// The number of entries in the chunks that count, which shows if one is missing.
    pub sealed_entries: u64,
    pub open_entries: u32,
    pub highest: Option<u64>,
    pub found_in: u64,
    /// Names the value that holds its [`Rows`]. Zero if there is none.
    pub rows_serial: u32,
}

/// The fields that [`v1::PartitionState`] lacks.
#[derive(Debug, Serialize, Deserialize)]
pub struct PartitionState {
    lost_track_at: u64,
    milestones: Vec<(u64, i64)>,
    last_change: Option<LastChange>,
    borrowed: Option<RangeInclusive<u64>>,
    sources: Vec<Source>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Source {
    first_snapshot: Option<u64>,
    unsettled_from: Option<u64>,
    unseen_until_ms: Option<i64>,
    run: Option<Stretch>,
}

frozen! {
    LastChange for live::LastChange { name: v1::Fingerprint, source: usize, offset: i64, was_new: bool }
    Stretch for live::Stretch { run: u64, first: v1::Position }
    Sealed for live::Sealed { first: u64, last: u64, entries: u32 }
    Span for live::Span { lowest: u64, highest: u64, has_doubt: bool }
    Doubted for live::Doubted { clock: u64, source: usize, doubt: u8 }
}

impl PartitionState {
    pub fn freeze(live: &live::PartitionState) -> Self {
        let source = |it: &live::Source| Source {
            first_snapshot: it.first_snapshot.0,
            unsettled_from: it.unsettled_from,
            unseen_until_ms: it.unseen_until_ms,
            run: Frozen::freeze(&it.runs.current),
        };
        Self {
            lost_track_at: live.lost_track_at,
            milestones: live.milestones.0.clone(),
            last_change: Frozen::freeze(&live.last_change),
            borrowed: live.borrowed.clone(),
            sources: live.sources.iter().map(source).collect(),
        }
    }

    pub fn thaw_into(self, live: &mut live::PartitionState) {
        (live.lost_track_at, live.milestones.0) = (self.lost_track_at, self.milestones);
        (live.last_change, live.borrowed) = (self.last_change.thaw(), self.borrowed);
        for (live, source) in live.sources.iter_mut().zip(self.sources) {
            (live.first_snapshot, live.unsettled_from) = (FirstSnapshot(source.first_snapshot), source.unsettled_from);
            (live.unseen_until_ms, live.runs.current) = (source.unseen_until_ms, source.run.thaw());
        }
    }
}

const DOUBTS: [Doubt; 4] = [Doubt::None, Doubt::UntilMovedUp, Doubt::UntilNewChange, Doubt::OutOfPlace];

impl Frozen<Doubt> for u8 {
    fn freeze(live: &Doubt) -> Self {
        DOUBTS.iter().position(|doubt| doubt == live).unwrap_or_default() as u8
    }

    fn thaw(self) -> Doubt {
        DOUBTS[usize::from(self & 3)]
    }
}

/// A chunk of the window, and the clock and address of each entry whose `highest` is not its own address.
pub type WindowChunk<'a> = (v1::Bytes<'a>, Vec<(u64, u64)>);

/// The value that lists a chunk of the history: its extent, and each source's span.
pub type Summary = (Sealed, Vec<(usize, Span)>);

/// What the history knows of a partition's keys.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rows {
    pub in_doubt: Vec<(NonZeroU64, Doubted)>,
    /// The sampled keys that were last seen here.
    pub at_home: Vec<NonZeroU64>,
}

/// An entry of the history. A chunk is a list of these.
#[derive(Debug, Serialize, Deserialize)]
pub struct Kept {
    #[serde(with = "postcard::fixint::le")]
    family: u64,
    #[serde(with = "postcard::fixint::le")]
    member: u64,
    /// How far its clock and its offset lie above those of the entry before it, or above zero.
    steps: (u64, i64),
    /// Its source, and then two bits of doubt.
    stamp: u16,
}

pub fn freeze_chunk(entries: &[live::Entry]) -> Vec<Kept> {
    let mut last = (0, 0);
    let freeze = |entry: &live::Entry| {
        let (clock, offset) = std::mem::replace(&mut last, (entry.clock, entry.offset));
        let Fingerprint { family, member } = entry.fingerprint;
        let stamp = (entry.source() as u16) << 2 | u16::from(u8::freeze(&entry.doubt()));
        Kept { family, member, steps: (entry.clock - clock, entry.offset.wrapping_sub(offset)), stamp }
    };
    entries.iter().map(freeze).collect()
}

/// The entries have neither row nor address.
pub fn thaw_chunk(chunk: Vec<Kept>) -> Vec<live::Entry> {
    let (mut clock, mut offset) = (0u64, 0i64);
    let thaw = |Kept { family, member, steps, stamp }| {
        (clock, offset) = (clock.wrapping_add(steps.0), offset.wrapping_add(steps.1));
        let tag = live::Tag::new(0, usize::from(stamp >> 2 & 0xfff), false, (stamp as u8).thaw());
        live::Entry { fingerprint: Fingerprint { family, member }, row: None, highest: 0, offset, clock, tag }
    };
    chunk.into_iter().map(thaw).collect()
}

pub fn decode_head(key: &[u8], stored: &[u8]) -> Result<Head, StateError> {
    if !matches!(value::version(stored), Some(1 | 2)) {
        return value::decode(key, stored);
    }
    let mut v2 = v2::decode_head(key, stored)?;
    let old = &mut v2.v1.state;
    for source in &mut old.sources {
        // A key's addresses are no longer looked up in the archive, so they count as forgotten.
        source.forgotten = source.forgotten.max(source.archived);
        // The next record then shows which run is at work.
        source.runs.ending = [0; 8];
    }
    let (lost_track_at, history) =
        (old.keyless_doubt_before, History { from: old.kept_from, open_from: old.kept_from, ..History::default() });
    let state = PartitionState {
        lost_track_at,
        milestones: Vec::new(),
        last_change: None,
        borrowed: None,
        sources: Vec::new(),
    };
    Ok(Head { v2, state, history })
}

pub fn decode_window_chunk<'a>(key: &[u8], stored: &'a [u8]) -> Result<WindowChunk<'a>, StateError> {
    match value::version(stored) {
        Some(1 | 2) => Ok((value::decode(key, stored)?, Vec::new())),
        _ => value::decode(key, stored),
    }
}
