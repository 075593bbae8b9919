//! TiCDC, whose MySQL fields are dummies. A transaction's rows tie, and order holds only for each key.

use super::{Connector, OldRows, USUAL};
use crate::read::envelope::Envelope;
use crate::read::field::fields;
use crate::read::json::number;
use crate::read::position::Position;

fields! {
    COMMIT_TS = 46, Source("commit_ts");
}

pub const CONNECTOR: Connector = Connector {
    name: "ticdc",
    fields: FIELDS,
    position,
    reads: &[COMMIT_TS],
    // `name` holds the cluster's id too.
    leaves_out: &["cluster_id", "server_id", "gtid", "file", "pos", "row", "thread", "query"],
    old_rows: OldRows::Whole,
    has_one_order: false,
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let commit_ts = number::unsigned(envelope.text(COMMIT_TS)?).filter(|&commit_ts| commit_ts != 0)?;
    Some(Position::in_commit_order(commit_ts, 0))
}
