//! Informix. `change_lsn` falls between commits. Its source time is not known to be the same in a copy.

use super::{Connector, OldRows, USUAL, digest, narrowed};
use crate::read::envelope::{Envelope, Field};
use crate::read::json::number;
use crate::read::position::Position;

pub const CONNECTOR: Connector = Connector {
    name: "informix",
    scope: &[Field::Db],
    position,
    reads: &[Field::CommitLsn, Field::ChangeLsn],
    leaves_out: &["ts_ms", "ts_us", "ts_ns", "txId", "begin_lsn"],
    old_rows: OldRows::LackLargeValues,
    time_ms: |_| None,
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    // A snapshot's rows have 0 or -1.
    let lsn = |field| envelope.text(field).and_then(number::wide).filter(|&lsn| lsn != 0);
    let (commit, change) = (lsn(Field::CommitLsn)?, lsn(Field::ChangeLsn)?);
    Some(Position { commit, address: narrowed(change), tie: digest(envelope, &[Field::CommitLsn, Field::ChangeLsn]) })
}
