//! SQL Server. `change_lsn` falls between commits, and inside one when keys are updated.
//!
//! The source time is no commit time: Debezium's direct queries give `tran_begin_time`, and no field shows the mode.

use super::{Connector, OldRows, USUAL, digest, grouped_hex};
use crate::read::envelope::Envelope;
use crate::read::field::{self, fields};
use crate::read::position::Position;

fields! {
    COMMIT_LSN = 31, Source("commit_lsn");
    CHANGE_LSN = 32, Source("change_lsn");
    EVENT_SERIAL_NO = 33, Source("event_serial_no");
}

pub const CONNECTOR: Connector = Connector {
    name: "sqlserver",
    fields: FIELDS,
    telltale: Some(EVENT_SERIAL_NO),
    scope: &[field::DB],
    position,
    reads: &[COMMIT_LSN, CHANGE_LSN],
    old_rows: OldRows::LackLargeValues,
    detail: &[EVENT_SERIAL_NO],
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let commit = grouped_hex(envelope.text(COMMIT_LSN)?).filter(|&commit| commit != 0)?;
    // A snapshot's rows have only the commit.
    let change = envelope.text(CHANGE_LSN).and_then(grouped_hex).unwrap_or(commit);
    Some(Position { commit, address: narrowed(change), tie: digest(envelope, &[COMMIT_LSN, CHANGE_LSN]) })
}

/// Keeps 24 bits each of the log file's number and the block's, and all 16 of the slot's.
fn narrowed(lsn: u128) -> u64 {
    const PLACE_IN_FILE: u64 = (1 << 40) - 1;
    let place_in_file = (lsn as u64 & ((1 << 48) - 1)).min(PLACE_IN_FILE);
    u64::try_from(lsn >> 48 << 40).map_or(u64::MAX, |file| file | place_in_file)
}
