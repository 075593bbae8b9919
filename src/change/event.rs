//! What a record turns out to be.

use super::{Fingerprint, Gtid, Position, RowId};

/// What a change does to its row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// An insert, an update, or a snapshot's read.
    Write,
    /// A delete, which a tombstone may follow.
    Delete,
    /// A truncate, which has no row and affects them all.
    Truncate,
}

/// A change that the caller has decoded itself.
#[derive(Debug, Clone, Copy)]
pub struct Decoded<'a> {
    /// Names the log that the position belongs to.
    pub source: &'a str,
    /// The change's place in that log.
    pub position: Position,
    /// What the change does.
    pub operation: Operation,
    /// Bytes that are the same in a copy, and differ between two changes wherever they can.
    pub content: &'a [u8],
}

/// A change, reduced to what the rules need.
#[derive(Debug, Clone, Copy)]
pub struct Change {
    pub fingerprint: Fingerprint,
    pub source: u64,
    pub position: Position,
    pub time_ms: Option<i64>,
    pub operation: Operation,
    /// Two real changes in a row can be equal. That holds for nearly any key: a key may name several rows, or a record
    /// may show only a part of the change.
    pub can_follow_itself: bool,
    /// The source keeps a partition's records in order, and not only each key's.
    pub has_one_order: bool,
    /// It is a snapshot's read.
    pub is_read: bool,
    pub gtid: Option<Gtid>,
    /// A hash of the server's name, if the fields that make `source` name no server. Zero otherwise.
    pub server: u64,
}

impl Change {
    pub(super) fn new(fingerprint: Fingerprint, source: u64, position: Position, operation: Operation) -> Self {
        Self {
            fingerprint,
            source,
            position,
            time_ms: None,
            operation,
            can_follow_itself: true,
            has_one_order: true,
            is_read: false,
            gtid: None,
            server: 0,
        }
    }

    pub fn is_truncate(&self) -> bool {
        self.operation == Operation::Truncate
    }

    /// Mixes the server into the source and the fingerprint, so that two servers can share a topic.
    pub(super) fn on_server(self, server: u64) -> Self {
        let fingerprint = Fingerprint { family: self.fingerprint.family ^ server, ..self.fingerprint };
        Self { fingerprint, source: self.source ^ server, server: self.server ^ server, ..self }
    }

    /// Returns the change as if its record named no server, which is how format version 1 stored changes.
    pub fn without_server(self) -> Self {
        self.on_server(self.server)
    }
}

/// An event that has an id, and no position.
#[derive(Debug, Clone, Copy)]
pub struct Identified {
    pub name: Fingerprint,
    /// A hash of the connector's task that sent the event.
    pub source: u64,
    /// A hash of one run of that task, from a start to a stop.
    pub run: Option<u64>,
}

/// What a record turned out to be.
#[derive(Debug, Clone, Copy)]
pub enum Event {
    Change(Change),
    /// A record without a value. Its headers may describe a delete, which counts if no delete came before.
    Tombstone(Option<Change>),
    /// The beginning or end of a transaction, or a logical message. It has no twins, and no row.
    Marker(Fingerprint),
    Identified(Identified),
    /// A snapshot's read without a position, which shows its row as it is now.
    Snapshot,
    Heartbeat,
    NoPosition,
    UnknownConnector,
    UnknownSchema,
    NoProof,
    Unreadable,
}

impl Event {
    /// Adds a further part of the record to the name. Not inlined, this has a SIMD parameter, which Redpanda refuses.
    #[inline(always)]
    pub(super) fn with(mut self, part: Option<Fingerprint>) -> Self {
        if let Self::Change(Change { fingerprint: name, .. })
        | Self::Tombstone(Some(Change { fingerprint: name, .. }))
        | Self::Marker(name)
        | Self::Identified(Identified { name, .. }) = &mut self
        {
            *name = name.with(part);
        }
        self
    }
}

/// A record, reduced to what the rules need.
#[derive(Debug, Clone, Copy)]
pub struct Reading {
    pub row: Option<RowId>,
    /// See `Naming::has_former_rows`.
    pub former_row: Option<RowId>,
    pub event: Event,
}
