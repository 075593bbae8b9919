//! SQL Server. `change_lsn` falls between commits, and inside one when keys are updated.
//!
//! Its source time is no commit time: Debezium's direct queries give `tran_begin_time`, and no field shows the mode.

use super::{Connector, OldRows, USUAL, digest, grouped_hex};
use crate::read::envelope::{Envelope, Field};
use crate::read::position::Position;

pub const CONNECTOR: Connector = Connector {
    name: "sqlserver",
    telltale: Some(Field::EventSerialNo),
    scope: &[Field::Db],
    position,
    reads: &[Field::CommitLsn, Field::ChangeLsn],
    old_rows: OldRows::LackLargeValues,
    detail: &[Field::EventSerialNo],
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let commit = grouped_hex(envelope.text(Field::CommitLsn)?).filter(|&commit| commit != 0)?;
    // A snapshot's rows have only the commit.
    let change = envelope.text(Field::ChangeLsn).and_then(grouped_hex).unwrap_or(commit);
    Some(Position { commit, address: narrowed(change), tie: digest(envelope, &[Field::CommitLsn, Field::ChangeLsn]) })
}

/// Keeps 24 bits each of the log file's number and the block's, and all 16 of the slot's.
fn narrowed(lsn: u128) -> u64 {
    const PLACE_IN_FILE: u64 = (1 << 40) - 1;
    let place_in_file = (lsn as u64 & ((1 << 48) - 1)).min(PLACE_IN_FILE);
    u64::try_from(lsn >> 48 << 40).map_or(u64::MAX, |file| file | place_in_file)
}
