//! The members that a change's name holds, or leaves out on purpose. Every other member is hashed as it is written.

use super::origin::TABLE_FIELDS;
use crate::read::connectors::Connector;
use crate::read::envelope::{Field, TRANSACTION_MEMBERS};

/// The connector's own clock, at the top of an envelope.
pub const CLOCKS: &[&str] = &["ts_ms", "ts_us", "ts_ns"];

/// The members of `source` that can differ in any connector's copies.
const LEFT_OUT_OF_SOURCE: &[&str] = &["version", "snapshot", "sequence"];

/// These follow from a position and its time. Without the time, they tell a log from the one before its reset.
const LEFT_OUT_BESIDE_A_TIME: &[&str] = &["ts_us", "ts_ns", "txId"];

/// What an envelope says, at a position that the user names.
pub const SAID: [Field; 6] = [Field::Db, Field::Schema, Field::Table, Field::Op, Field::Before, Field::After];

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
            matches!(field, Field::Op | Field::Connector | Field::Name | Field::TsMs)
                || TABLE_FIELDS.contains(&field)
                || self.connector.is_some_and(own)
        };
        match self.kind {
            Kind::Row | Kind::UndatedRow => {
                matches!(field, Field::Before | Field::After | Field::Deleted) || places_it()
            }
            Kind::Message => field == Field::Message || places_it(),
            Kind::SchemaChange => field == Field::Ddl || places_it(),
            Kind::Marker => matches!(field, Field::Status | Field::Id),
            Kind::AtNamedPosition => matches!(field, Field::Connector | Field::Name) || SAID.contains(&field),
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
