//! Spanner. A change stream has many partitions, and keeps order only for each key.

use super::{Connector, USUAL, digest};
use crate::read::envelope::{Envelope, Field};
use crate::read::position::Position;

pub const CONNECTOR: Connector = Connector {
    name: "spanner",
    telltale: Some(Field::ServerTransactionId),
    position,
    reads: &[Field::ServerTransactionId],
    leaves_out: &[
        "project_id",
        "instance_id",
        "database_id",
        "change_stream_name",
        "low_watermark",
        "read_at_timestamp",
        "number_records_in_transaction",
        "number_of_records_in_transaction",
        "transaction_tag",
        "system_transaction",
        "value_capture_type",
        "partition_token",
        "is_last_record_in_transaction_in_partition",
        "number_of_partitions_in_transaction",
    ],
    detail: &[Field::Sequence, Field::ModNumber],
    has_one_order: false,
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    envelope.text(Field::ServerTransactionId)?;
    let commit_ms = envelope.integer(Field::TsMs)?.try_into().ok()?;
    Some(Position::in_commit_order(commit_ms, digest(envelope, &[Field::ServerTransactionId])))
}
