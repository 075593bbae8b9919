//! Oracle. Several transactions can commit at one SCN, and `scn` falls between them.

use super::{Connector, USUAL, digest, narrowed};
use crate::read::envelope::{Envelope, Field};
use crate::read::json::number;
use crate::read::position::Position;

pub const CONNECTOR: Connector = Connector {
    name: "oracle",
    telltale: Some(Field::Scn),
    position,
    reads: &[Field::Scn, Field::CommitScn, Field::TxId],
    leaves_out: &[
        "rs_id",
        "ssn",
        "redo_thread",
        "user_name",
        "redo_sql",
        "row_id",
        "commit_ts_ms",
        "start_scn",
        "start_ts_ms",
        "txSeq",
    ],
    detail: &[Field::LcrPosition],
    commit_time_ms: |envelope| envelope.integer(Field::CommitTsMs),
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let scn = |field| envelope.text(field).and_then(number::wide).filter(|&scn| scn != 0);
    let commit = scn(Field::CommitScn);
    Some(Position {
        commit: commit.unwrap_or(0),
        address: narrowed(scn(Field::Scn).or(commit)?),
        tie: digest(envelope, &[Field::CommitScn, Field::TxId, Field::Scn]),
    })
}
