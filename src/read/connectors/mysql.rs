//! MySQL. The rows of one event, and the events of a compressed transaction, share a `pos`.

use super::{Connector, OldRows, USUAL, digest};
use crate::read::envelope::Envelope;
use crate::read::field::{self, fields};
use crate::read::json::number;
use crate::read::position::{POS_BITS, Position};

fields! {
    TS_US = 21, Source("ts_us");
    TS_SEC = 22, Source("ts_sec");
    GTID = 27, Source("gtid");
    FILE = 28, Source("file");
    POS = 29, Source("pos");
    ROW = 30, Source("row");
}

pub const CONNECTOR: Connector = Connector {
    name: "mysql",
    fields: FIELDS,
    telltale: Some(POS),
    position,
    reads: &[FILE, POS, TS_SEC, GTID],
    leaves_out: &["server_id", "thread", "query"],
    added_unread: &["server_id", "thread", "query"],
    old_rows: OldRows::Whole,
    // `row` starts again at each statement of a compressed transaction, so it gives no order.
    detail: &[ROW],
    time_ms: |envelope| envelope.integer(field::TS_MS).or_else(|| envelope.integer(TS_SEC)?.checked_mul(1000)),
    commit_time_ms,
    gtid: Some(GTID),
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let file_number = number::unsigned(envelope.text(FILE)?.rsplit(|&byte| byte == b'.').next()?)?;
    let pos = number::unsigned(envelope.text(POS)?)?;
    let address = file_number.min(u64::MAX >> POS_BITS) << POS_BITS | pos.min((1 << POS_BITS) - 1);
    Some(Position::in_commit_order(address, digest(envelope, &[FILE]) ^ pos))
}

/// Only MySQL 8's GTID events carry the commit time. MySQL 5.7 and older Debezium give the statement's, in whole
/// seconds. MariaDB, which once went by this name, has no colon in its GTIDs.
fn commit_time_ms(envelope: &Envelope<'_>) -> Option<i64> {
    let time_ms = envelope.integer(field::TS_MS)?;
    let has_fraction = time_ms % 1000 != 0 || envelope.integer(TS_US).is_some_and(|time_us| time_us % 1000 != 0);
    (has_fraction && envelope.text(GTID)?.contains(&b':')).then_some(time_ms)
}
