//! Db2. Its source time is the time of reading, and so differs in a copy.

use super::{Connector, OldRows, USUAL, digest, grouped_hex, narrowed};
use crate::read::envelope::{Envelope, Field};
use crate::read::position::Position;

pub const CONNECTOR: Connector = Connector {
    name: "db2",
    // A flattened row of SQL Server's without its serial number is read like this too, and safely.
    telltale: Some(Field::ChangeLsn),
    scope: &[Field::Db],
    position,
    reads: &[Field::CommitLsn, Field::ChangeLsn],
    leaves_out: &["ts_ms", "ts_us", "ts_ns"],
    old_rows: OldRows::LackLargeValues,
    time_ms: |_| None,
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let commit = grouped_hex(envelope.text(Field::CommitLsn)?).filter(|&commit| commit != 0)?;
    let change = envelope.text(Field::ChangeLsn).and_then(grouped_hex).unwrap_or(0);
    Some(Position { commit, address: narrowed(change), tie: digest(envelope, &[Field::CommitLsn, Field::ChangeLsn]) })
}
