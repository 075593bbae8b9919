//! Spanner. A change stream has many partitions, and keeps order only for each key.

use super::{Connector, USUAL, digest};
use crate::change::Position;
use crate::envelope::{Envelope, Field};

pub const CONNECTOR: Connector = Connector {
    name: "spanner",
    telltale: Some(Field::ServerTransactionId),
    position,
    detail: &[Field::Sequence, Field::ModNumber],
    has_one_order: false,
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    envelope.text(Field::ServerTransactionId)?;
    let commit_ms = envelope.integer(Field::TsMs)?.try_into().ok()?;
    Some(Position::in_commit_order(commit_ms, digest(envelope, &[Field::ServerTransactionId])))
}
