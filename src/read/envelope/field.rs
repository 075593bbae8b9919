//! The fields that floodmark reads, and their names. `change::rest` accounts for all others.

macro_rules! fields {
    (envelope { $($outer:ident = $outer_name:literal,)* } source { $($inner:ident = $inner_name:literal,)* } other { $($other:ident,)* }) => {
        /// A field of a record's value.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Field { $($outer,)* $($inner,)* $($other,)* }

        impl Field {
            pub const ALL: &[Self] = &[$(Self::$outer,)* $(Self::$inner,)* $(Self::$other,)*];

            /// Finds a member of the envelope by its name.
            pub fn of_envelope(name: &str) -> Option<Self> {
                match name { $($outer_name => Some(Self::$outer),)* _ => None }
            }

            /// Finds a member of `source` by its name.
            pub fn of_source(name: &str) -> Option<Self> {
                match name { $($inner_name => Some(Self::$inner),)* _ => None }
            }

            /// The same for a CloudEvents attribute, which has no underscores.
            pub fn of_attribute(name: &str) -> Option<Self> {
                let is_spelt = |full: &str| full.bytes().filter(|&byte| byte != b'_').eq(name.bytes());
                [$($inner_name,)*].into_iter().find(|full| is_spelt(full)).and_then(Self::of_source)
            }
        }
    };
}

fields! {
    envelope {
        Op = "op",
        Before = "before",
        After = "after",
        UpdateDescription = "updateDescription",
        Patch = "patch",
        Filter = "filter",
        Status = "status",
        Id = "id",
        DataCollections = "data_collections",
        Message = "message",
        Ddl = "ddl",
    }
    source {
        Version = "version",
        Connector = "connector",
        Name = "name",
        Db = "db",
        Schema = "schema",
        Table = "table",
        Collection = "collection",
        Namespace = "ns",
        Snapshot = "snapshot",
        TsMs = "ts_ms",
        TsUs = "ts_us",
        TsSec = "ts_sec",
        TsUsec = "ts_usec",
        Lsn = "lsn",
        Sequence = "sequence",
        TxId = "txId",
        Gtid = "gtid",
        File = "file",
        Pos = "pos",
        Row = "row",
        CommitLsn = "commit_lsn",
        ChangeLsn = "change_lsn",
        EventSerialNo = "event_serial_no",
        Scn = "scn",
        CommitScn = "commit_scn",
        CommitTsMs = "commit_ts_ms",
        LcrPosition = "lcr_position",
        Sec = "sec",
        Ord = "ord",
        ReplicaSet = "rs",
        Vgtid = "vgtid",
        Keyspace = "keyspace",
        Shard = "shard",
        ServerTransactionId = "server_transaction_id",
        ModNumber = "mod_number",
        CommitTs = "commit_ts",
        TsHlc = "ts_hlc",
        MvccTimestamp = "mvcc_timestamp",
        ClusterId = "cluster_id",
        DatabaseName = "database_name",
        SchemaName = "schema_name",
        TableName = "table_name",
        TabletId = "tablet_id",
        CommitTime = "commit_time",
        RecordTime = "record_time",
    }
    other {
        Deleted,
        FirstColumn,
        LastColumn,
        WrappingSchema,
        ServerHeader,
    }
}

/// The members of `transaction` that every connector writes.
pub const TRANSACTION_MEMBERS: &[&str] = &["id", "total_order", "data_collection_order"];

/// Added fields that are not read, and are no columns either.
const UNUSED_ADDED_FIELDS: &[&str] = &[
    "ts_ms",
    "ts_us",
    "ts_ns",
    "xmin",
    "origin",
    "origin_lsn",
    "server_id",
    "thread",
    "query",
    "lsid",
    "txnNumber",
    "wallTime",
    "rs_id",
    "ssn",
    "redo_thread",
    "user_name",
    "row_id",
    "total_order",
    "data_collection_order",
];

/// What a member of a flattened row, or a header beside it, is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlatMember {
    /// One of the table's own columns.
    Column,
    /// Put there by `add.fields` or `add.headers`.
    Added(Option<Field>),
}

impl Field {
    pub const COUNT: usize = Self::ALL.len();

    /// Says whether it holds what a change did, and not a plain value.
    #[inline(always)]
    pub const fn is_row(self) -> bool {
        matches!(
            self,
            Self::Before | Self::After | Self::UpdateDescription | Self::Patch | Self::Filter | Self::Message
        )
    }

    /// Tells a table's own column, even one that begins with `__`, from a field that Debezium added.
    pub fn of_flat(name: &str) -> FlatMember {
        let Some(name) = name.strip_prefix("__") else { return FlatMember::Column };
        match name {
            "op" => FlatMember::Added(Some(Self::Op)),
            "deleted" => FlatMember::Added(Some(Self::Deleted)),
            _ if name.starts_with("transaction_") || UNUSED_ADDED_FIELDS.contains(&name) => FlatMember::Added(None),
            _ => match name.strip_prefix("source_") {
                Some(name) => FlatMember::Added(Self::of_source(name)),
                None => Self::of_source(name).map_or(FlatMember::Column, |field| FlatMember::Added(Some(field))),
            },
        }
    }
}

/// A set of fields, one bit each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FieldSet(u64);

const _: () = assert!(Field::COUNT <= u64::BITS as usize);

impl FieldSet {
    pub const fn of(fields: &[Field]) -> Self {
        match fields {
            [] => Self(0),
            [first, rest @ ..] => Self::of(rest).with(*first),
        }
    }

    pub const fn with(self, field: Field) -> Self {
        Self(self.0 | 1 << field as u32)
    }

    pub const fn without(self, field: Field) -> Self {
        Self(self.0 & !(1 << field as u32))
    }

    pub const fn has(self, field: Field) -> bool {
        self.0 >> field as u32 & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = Field> {
        let without_lowest = |&bits: &u64| Some(bits & bits.wrapping_sub(1));
        let remaining = std::iter::successors(Some(self.0), without_lowest).take_while(|&bits| bits != 0);
        remaining.map(|bits| Field::ALL[bits.trailing_zeros() as usize])
    }

    pub const fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
