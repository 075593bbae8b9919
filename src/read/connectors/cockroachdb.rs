//! CockroachDB's enriched envelope, and Debezium's connector for it. Order holds only for each key.

use super::{Connector, OldRows, USUAL};
use crate::read::envelope::Envelope;
use crate::read::field::fields;
use crate::read::json::number;
use crate::read::position::Position;

fields! {
    TS_HLC = 47, Source("ts_hlc");
    MVCC_TIMESTAMP = 48, Source("mvcc_timestamp");
    CLUSTER_ID = 49, Source("cluster_id");
    DATABASE_NAME = 50, Source("database_name");
    SCHEMA_NAME = 51, Source("schema_name");
    TABLE_NAME = 52, Source("table_name");
}

pub const CONNECTOR: Connector = Connector {
    name: "cockroachdb",
    fields: FIELDS,
    telltale: Some(TABLE_NAME),
    position,
    reads: &[TS_HLC, MVCC_TIMESTAMP],
    leaves_out: &[
        "origin",
        "changefeed_sink",
        "cluster_name",
        "cluster",
        "db_version",
        "job_id",
        "node_id",
        "node_name",
        "source_node_locality",
        "primary_keys",
        "crdb_internal_table_id",
        "resolved_ts",
    ],
    old_rows: OldRows::Whole,
    detail: &[CLUSTER_ID, DATABASE_NAME, SCHEMA_NAME, TABLE_NAME],
    // The position is a time already.
    time_ms: |envelope| Some((position(envelope)?.address / 1_000_000).cast_signed()),
    has_one_order: false,
    ..USUAL
};

/// Reads nanoseconds and a counter, such as `1745527600910013000.0000000002`.
fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let mut parts = envelope.text(TS_HLC).or(envelope.text(MVCC_TIMESTAMP))?.split(|&byte| byte == b'.');
    let (time_ns, counter) = (number::unsigned(parts.next()?)?, parts.next().map_or(Some(0), number::unsigned)?);
    let commit = u128::from(time_ns) << 64 | u128::from(counter);
    (time_ns != 0).then_some(Position { commit, address: time_ns, tie: counter })
}
