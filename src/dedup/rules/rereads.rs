//! A reread is not a replay: the reader has started again, and the very same record comes at its own offset.
//!
//! The ledger proves that of each record, which is then dropped and changes nothing. Any other record at an old offset
//! breaks the order that all other rules rest on. It puts its partition in doubt, and what follows it for its key is
//! *owed* to the sink again.

use super::facts::Clock;

/// What the ledger has at the old offset of the record in hand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// This record.
    Same,
    /// Another record, or no ledger is kept.
    Other,
    /// No record.
    Missed,
    /// Nothing, since format version 1 had reached the offset.
    BeforeLedger,
}

/// The facts about an offset that is not above its partition's highest.
#[derive(Debug, Clone, Copy)]
pub struct OldOffset {
    pub listing: Listing,
    /// It is the highest, and the last one judged.
    pub is_last: bool,
    /// The record just before had it too, offsets have never risen, and no broker has given the record a time.
    pub looks_hand_made: bool,
}

/// Says whether offsets mean nothing here, as in a hand-made dump that gives all its records one.
pub fn offsets_stand_still(offset: OldOffset) -> bool {
    match offset.listing {
        Listing::Same => offset.is_last && offset.looks_hand_made,
        Listing::Other | Listing::Missed => offset.is_last,
        Listing::BeforeLedger => false,
    }
}

/// Says whether a record that has passed behind the highest offset, from `since` on, may have undone the one in hand.
///
/// `row_passed_at` is when its key last passed, and `kept_from` is how far back that would be remembered.
pub fn is_owed(since: Clock, row_passed_at: Option<Clock>, kept_from: Clock) -> bool {
    row_passed_at.map_or(kept_from > since, |passed_at| passed_at >= since)
}
