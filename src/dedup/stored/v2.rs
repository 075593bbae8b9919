//! What format version 2 adds to version 1, and how a value of version 1 is read as one of version 2.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::frozen::{Frozen, frozen};
use super::v1;
use crate::dedup::history::by_partition as live;
use crate::store::{StateError, value};

#[derive(Debug, Serialize, Deserialize)]
pub struct Head {
    pub v1: v1::Head,
    pub ledger: Ledger,
    /// Its entries from before this name their rows as version 1 does.
    pub former_rows_before: u64,
    /// None until a filter has judged on it.
    pub identity: Option<Identity>,
}

/// What names a change, as the user spells it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub position: Vec<String>,
    pub event_id: Option<String>,
    /// Sorted.
    pub ignored: Vec<String>,
}

frozen! {
    Ledger for live::Ledger {
        top: Option<i64>, open_page: Page, has_risen: bool, is_from_start: bool, unlisted_to: Option<i64>,
        backfill: Backfill; ..has_fallen, last_read
    }
    Backfill for live::Backfill { owed: Vec<RangeInclusive<i64>>, since: Option<u64>, is_total: bool }
}

/// Each offset's last byte, and its digest.
pub type Page = Vec<(u8, [u8; 4])>;

impl Frozen<live::Page> for Page {
    fn freeze(live: &live::Page) -> Self {
        live.0.iter().map(|&(offset, digest)| (offset, digest.0)).collect()
    }

    fn thaw(self) -> live::Page {
        live::Page(self.into_iter().map(|(offset, digest)| (offset, live::Digest(digest))).collect())
    }
}

/// An entry in the archive, and its partition's number if the key does not give that.
pub type Archived = (v1::Entry, Option<u32>);

pub fn decode_head(key: &[u8], stored: &[u8]) -> Result<Head, StateError> {
    if value::version(stored) != Some(1) {
        return value::decode(key, stored);
    }
    let v1: v1::Head = value::decode(key, stored)?;
    let ledger = Ledger::freeze(&live::Ledger::after(v1.state.last_offset));
    Ok(Head { ledger, former_rows_before: v1.clock, identity: None, v1 })
}

pub fn decode_archived(key: &[u8], stored: &[u8]) -> Result<Archived, StateError> {
    if value::version(stored) == Some(1) { Ok((value::decode(key, stored)?, None)) } else { value::decode(key, stored) }
}
