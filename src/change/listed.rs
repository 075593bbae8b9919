//! The members that a change's name holds, or leaves out on purpose. Every other member is hashed as it is written.

use crate::read::connectors::Connector;
use crate::read::field::{self, CLOCKS, Field, TRANSACTION_MEMBERS};

/// The members of `source` that can differ in any connector's copies.
const LEFT_OUT_OF_SOURCE: &[&str] = &["version", "snapshot", "sequence"];

/// Members that follow from a position and its time. Without a time, they tell a reset log from the old log.
const LEFT_OUT_BESIDE_A_TIME: &[&str] = &["ts_us", "ts_ns", "txId"];

/// What an envelope says, at a position that the user names.
pub const SAID: [Field; 6] = [field::DB, field::SCHEMA, field::TABLE, field::OP, field::BEFORE, field::AFTER];

/// The object that a member is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Top,
    Source,
    Transaction,
}

/// What a record is read as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Row = 1,
    /// A change to a row, with no source time in its name.
    UndatedRow,
    Message,
    SchemaChange,
    Marker,
    /// An envelope at a position that the user names.
    AtNamedPosition,
}

/// The list for one kind of record from one connector.
#[derive(Debug, Clone, Copy)]
pub struct Listed {
    pub kind: Kind,
    pub connector: Option<&'static Connector>,
}

impl Listed {
    /// Returns a number that no other list has, and that is not zero.
    #[inline(always)]
    pub fn id(self) -> usize {
        self.connector.map_or(0, |connector| std::ptr::from_ref(connector).addr()) + self.kind as usize
    }

    /// Says whether the field is in the change's name already.
    pub fn reads(self, field: Field) -> bool {
        let own = |it: &Connector| [it.scope, it.reads, it.detail].iter().any(|fields| fields.contains(&field));
        let places_it = || {
            matches!(field, field::OP | field::CONNECTOR | field::NAME | field::TS_MS)
                || field::OF_TABLE.contains(&field)
                || self.connector.is_some_and(own)
        };
        match self.kind {
            Kind::Row | Kind::UndatedRow => {
                matches!(field, field::BEFORE | field::AFTER | field::DELETED) || places_it()
            }
            Kind::Message => field == field::MESSAGE || places_it(),
            Kind::SchemaChange => field == field::DDL || places_it(),
            Kind::Marker => matches!(field, field::STATUS | field::ID),
            Kind::AtNamedPosition => matches!(field, field::CONNECTOR | field::NAME) || SAID.contains(&field),
        }
    }

    /// Says whether a member is left out. `is_name` says whether that member has a name from the lists.
    pub fn leaves_out(self, level: Level, is_name: impl Fn(&str) -> bool) -> bool {
        let own = |list: fn(&Connector) -> &'static [&'static str]| self.connector.map_or(&[][..], list);
        let lists: [&[&str]; 4] = match (level, self.kind) {
            // A replay from inside a transaction changes END's counts.
            (Level::Top, Kind::Marker) => [&["event_count", "data_collections"], &[], &[], &[]],
            (_, Kind::Marker) => return false,
            // An upgrade adds to `tableChanges`, so records that differ only there are counted as twins.
            (Level::Top, Kind::SchemaChange) => [CLOCKS, &["databaseName", "schemaName", "tableChanges"], &[], &[]],
            (Level::Top, _) => [CLOCKS, &[], &[], &[]],
            (Level::Source, kind) => [
                LEFT_OUT_OF_SOURCE,
                own(|it| it.leaves_out),
                if kind == Kind::UndatedRow { &[] } else { LEFT_OUT_BESIDE_A_TIME },
                // A connector that knows no source time writes its own clock there.
                if kind == Kind::AtNamedPosition { &["ts_ms"] } else { &[] },
            ],
            (Level::Transaction, _) => [TRANSACTION_MEMBERS, own(|it| it.leaves_out_of_transaction), &[], &[]],
        };
        lists.into_iter().flatten().any(|name| is_name(name))
    }
}
