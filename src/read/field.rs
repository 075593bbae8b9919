//! What a field is, and the fields that all connectors share. `change::rest` accounts for every other member.

/// A member of a record's value that floodmark reads. Packed, since a shape holds one for each member.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(Rust, packed)]
pub struct Field {
    /// No other field has this number. A stored fingerprint can hold it, so it never changes.
    pub number: u16,
    /// The field holds what a change did, and not a plain value.
    pub is_row: bool,
}

/// Where a field is written, and under which name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// A plain value at the top of the envelope.
    Top(&'static str),
    /// A row, or a part of one, at the top of the envelope.
    Row(&'static str),
    /// A member of `source`.
    Source(&'static str),
    /// The reader finds the field by other means than a name.
    Unnamed,
}

impl Place {
    pub const fn field(self, number: u16) -> Field {
        Field { number, is_row: matches!(self, Self::Row(_)) }
    }
}

pub type Fields = &'static [(Field, Place)];

/// Declares a constant for each field, and `FIELDS`, which lists them with their places.
macro_rules! fields {
    ($($field:ident = $number:literal, $place:ident $(($name:literal))?;)*) => {
        $(pub const $field: $crate::read::field::Field =
            $crate::read::field::Place::$place $(($name))?.field($number);)*
        pub const FIELDS: $crate::read::field::Fields =
            &[$(($field, $crate::read::field::Place::$place $(($name))?),)*];
    };
}
pub(crate) use fields;

fields! {
    OP = 0, Top("op");
    BEFORE = 1, Row("before");
    AFTER = 2, Row("after");
    STATUS = 6, Top("status");
    ID = 7, Top("id");
    DATA_COLLECTIONS = 8, Top("data_collections");
    MESSAGE = 9, Row("message");
    DDL = 10, Top("ddl");
    VERSION = 11, Source("version");
    CONNECTOR = 12, Source("connector");
    NAME = 13, Source("name");
    DB = 14, Source("db");
    SCHEMA = 15, Source("schema");
    TABLE = 16, Source("table");
    COLLECTION = 17, Source("collection");
    NAMESPACE = 18, Source("ns");
    SNAPSHOT = 19, Source("snapshot");
    TS_MS = 20, Source("ts_ms");
    SEQUENCE = 25, Source("sequence");
    TX_ID = 26, Source("txId");
    DELETED = 56, Unnamed;
    FIRST_COLUMN = 57, Unnamed;
    LAST_COLUMN = 58, Unnamed;
    WRAPPING_SCHEMA = 59, Unnamed;
    SERVER_HEADER = 60, Unnamed;
}

/// The fields that name a table, for every connector.
pub const OF_TABLE: [Field; 5] = [DB, SCHEMA, TABLE, COLLECTION, NAMESPACE];

/// The connector's own clock, at the top of an envelope.
pub const CLOCKS: &[&str] = &["ts_ms", "ts_us", "ts_ns"];

/// The members of `transaction` that every connector writes.
pub const TRANSACTION_MEMBERS: &[&str] = &["id", "total_order", "data_collection_order"];
