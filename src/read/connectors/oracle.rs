//! Oracle. Several transactions can commit at one SCN, and `scn` falls between them.

use super::{Connector, USUAL, digest, narrowed};
use crate::read::envelope::Envelope;
use crate::read::field::{self, fields};
use crate::read::json::number;
use crate::read::position::Position;

fields! {
    SCN = 34, Source("scn");
    COMMIT_SCN = 35, Source("commit_scn");
    COMMIT_TS_MS = 36, Source("commit_ts_ms");
    LCR_POSITION = 37, Source("lcr_position");
}

pub const CONNECTOR: Connector = Connector {
    name: "oracle",
    fields: FIELDS,
    telltale: Some(SCN),
    position,
    reads: &[SCN, COMMIT_SCN, field::TX_ID],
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
    added_unread: &["rs_id", "ssn", "redo_thread", "user_name", "row_id"],
    detail: &[LCR_POSITION],
    commit_time_ms: |envelope| envelope.integer(COMMIT_TS_MS),
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let scn = |field| envelope.text(field).and_then(number::wide).filter(|&scn| scn != 0);
    let commit = scn(COMMIT_SCN);
    Some(Position {
        commit: commit.unwrap_or(0),
        address: narrowed(scn(SCN).or(commit)?),
        tie: digest(envelope, &[COMMIT_SCN, field::TX_ID, SCN]),
    })
}
