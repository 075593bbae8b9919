//! PostgreSQL. `lsn` falls when transactions interleave; the previous commit's, in `sequence`, does not.

use super::{Connector, OldRows, USUAL};
use crate::read::envelope::Envelope;
use crate::read::field::{self, fields};
use crate::read::json::number;
use crate::read::position::Position;

fields! {
    TS_USEC = 23, Source("ts_usec");
    LSN = 24, Source("lsn");
}

pub const CONNECTOR: Connector = Connector {
    name: "postgresql",
    fields: FIELDS,
    telltale: Some(LSN),
    scope: &[field::DB],
    position,
    reads: &[LSN, TS_USEC],
    leaves_out: &["xmin", "origin", "origin_lsn", "last_snapshot_record"],
    added_unread: &["xmin", "origin", "origin_lsn"],
    old_rows: OldRows::PaddedInDeletes,
    time_ms,
    commit_time_ms: time_ms,
    ..USUAL
};

fn time_ms(envelope: &Envelope<'_>) -> Option<i64> {
    envelope.integer(field::TS_MS).or_else(|| Some(envelope.integer(TS_USEC)? / 1000))
}

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let lsn = envelope.integer(LSN).filter(|&lsn| lsn != 0)?;
    // A copy may lack the previous commit, so that commit orders the change and is no part of its name.
    Some(Position { commit: previous_commit(envelope).unwrap_or(0).into(), address: lsn.cast_unsigned(), tie: 0 })
}

/// Reads the first half of `["24100000","24100680"]`, whose quotes are escaped everywhere but in a header.
fn previous_commit(envelope: &Envelope<'_>) -> Option<u64> {
    let ([b'[', b'\\', b'"', rest @ ..] | [b'[', b'"', rest @ ..]) = envelope.text(field::SEQUENCE)? else {
        return None;
    };
    number::leading(rest)
}
