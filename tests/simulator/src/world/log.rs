//! What a database has committed, in the order in which its connector sends it.

use crate::{Effect, Place};

/// Each of MySQL's binlogs has this many addresses, which is more than any transaction needs.
pub const BINLOG_SPAN: u64 = 100_000;

/// What kind of record an event becomes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    Insert,
    Update,
    Delete,
    Tombstone,
    Truncate,
    Read,
    IncrementalRead,
    Begin,
    End,
    Heartbeat,
}

/// All that every record of one event says. Two events that are equal are twins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Event {
    pub kind: Kind,
    pub table: usize,
    pub key: Option<u32>,
    pub before: Option<u32>,
    pub after: Option<u32>,
    pub place: Place,
    /// Its number in its statement, where the connector gives that.
    pub row: u32,
    pub transaction: u32,
    pub time_ms: u64,
    pub is_unreadable: bool,
    /// How much too early its source time is.
    pub misdated_by_ms: u64,
}

impl Event {
    pub fn effect(&self) -> Effect {
        match (self.kind, self.after) {
            (Kind::Delete | Kind::Tombstone, _) => Effect::Remove,
            (Kind::Truncate, _) => Effect::Clear,
            (_, Some(value)) => Effect::Put(value),
            (_, None) => Effect::Nothing,
        }
    }

    pub fn shown_time_ms(&self) -> u64 {
        self.time_ms - self.misdated_by_ms
    }

    /// Says whether it is outside the database's own log, so that no replay brings it again.
    pub fn is_fleeting(&self) -> bool {
        matches!(self.kind, Kind::IncrementalRead | Kind::Heartbeat)
    }
}
