//! Informix. `change_lsn` falls between commits. Its source time is not known to be the same in a copy.

use super::sqlserver::{CHANGE_LSN, COMMIT_LSN};
use super::{Connector, OldRows, USUAL, digest, narrowed};
use crate::read::envelope::Envelope;
use crate::read::field;
use crate::read::json::number;
use crate::read::position::Position;

pub const CONNECTOR: Connector = Connector {
    name: "informix",
    scope: &[field::DB],
    position,
    reads: &[COMMIT_LSN, CHANGE_LSN],
    leaves_out: &["ts_ms", "ts_us", "ts_ns", "txId", "begin_lsn"],
    old_rows: OldRows::LackLargeValues,
    time_ms: |_| None,
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    // A snapshot's rows have 0 or -1.
    let lsn = |field| envelope.text(field).and_then(number::wide).filter(|&lsn| lsn != 0);
    let (commit, change) = (lsn(COMMIT_LSN)?, lsn(CHANGE_LSN)?);
    Some(Position { commit, address: narrowed(change), tie: digest(envelope, &[COMMIT_LSN, CHANGE_LSN]) })
}
