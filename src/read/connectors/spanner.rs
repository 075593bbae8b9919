//! Spanner. A change stream has many partitions, and keeps order only for each key.

use super::{Connector, USUAL, digest};
use crate::read::envelope::Envelope;
use crate::read::field::{self, fields};
use crate::read::position::Position;

fields! {
    SERVER_TRANSACTION_ID = 44, Source("server_transaction_id");
    MOD_NUMBER = 45, Source("mod_number");
}

pub const CONNECTOR: Connector = Connector {
    name: "spanner",
    fields: FIELDS,
    telltale: Some(SERVER_TRANSACTION_ID),
    position,
    reads: &[SERVER_TRANSACTION_ID],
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
    detail: &[field::SEQUENCE, MOD_NUMBER],
    has_one_order: false,
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    envelope.text(SERVER_TRANSACTION_ID)?;
    let commit_ms = envelope.integer(field::TS_MS)?.try_into().ok()?;
    Some(Position::in_commit_order(commit_ms, digest(envelope, &[SERVER_TRANSACTION_ID])))
}
