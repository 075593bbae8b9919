//! Db2. Its source time is the time of reading, and so differs in a copy.

use super::sqlserver::{CHANGE_LSN, COMMIT_LSN};
use super::{Connector, OldRows, USUAL, digest, grouped_hex, narrowed};
use crate::read::envelope::Envelope;
use crate::read::field;
use crate::read::position::Position;

pub const CONNECTOR: Connector = Connector {
    name: "db2",
    // A flattened row of SQL Server's without its serial number is read like this too, and safely.
    telltale: Some(CHANGE_LSN),
    scope: &[field::DB],
    position,
    reads: &[COMMIT_LSN, CHANGE_LSN],
    leaves_out: &["ts_ms", "ts_us", "ts_ns"],
    old_rows: OldRows::LackLargeValues,
    time_ms: |_| None,
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let commit = grouped_hex(envelope.text(COMMIT_LSN)?).filter(|&commit| commit != 0)?;
    let change = envelope.text(CHANGE_LSN).and_then(grouped_hex).unwrap_or(0);
    Some(Position { commit, address: narrowed(change), tie: digest(envelope, &[COMMIT_LSN, CHANGE_LSN]) })
}
