//! CockroachDB's enriched envelope, and Debezium's connector for it. Order holds only for each key.

use super::{Connector, OldRows, USUAL};
use crate::read::envelope::{Envelope, Field};
use crate::read::json::number;
use crate::read::position::Position;

pub const CONNECTOR: Connector = Connector {
    name: "cockroachdb",
    telltale: Some(Field::TableName),
    position,
    reads: &[Field::TsHlc, Field::MvccTimestamp],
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
    detail: &[Field::ClusterId, Field::DatabaseName, Field::SchemaName, Field::TableName],
    // The position is a time already.
    time_ms: |envelope| Some((position(envelope)?.address / 1_000_000).cast_signed()),
    has_one_order: false,
    ..USUAL
};

/// Reads nanoseconds and a counter, such as `1745527600910013000.0000000002`.
fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let mut parts = envelope.text(Field::TsHlc).or(envelope.text(Field::MvccTimestamp))?.split(|&byte| byte == b'.');
    let (time_ns, counter) = (number::unsigned(parts.next()?)?, parts.next().map_or(Some(0), number::unsigned)?);
    let commit = u128::from(time_ns) << 64 | u128::from(counter);
    (time_ns != 0).then_some(Position { commit, address: time_ns, tie: counter })
}
