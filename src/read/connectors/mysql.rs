//! MySQL. The rows of one event, and the events of a compressed transaction, share a `pos`.

use super::{Connector, OldRows, USUAL, digest};
use crate::read::envelope::{Envelope, Field};
use crate::read::json::number;
use crate::read::position::{POS_BITS, Position};

pub const CONNECTOR: Connector = Connector {
    name: "mysql",
    telltale: Some(Field::Pos),
    position,
    reads: &[Field::File, Field::Pos, Field::TsSec, Field::Gtid],
    leaves_out: &["server_id", "thread", "query"],
    old_rows: OldRows::Whole,
    // `row` starts again at each statement of a compressed transaction, so it gives no order.
    detail: &[Field::Row],
    time_ms: |envelope| envelope.integer(Field::TsMs).or_else(|| envelope.integer(Field::TsSec)?.checked_mul(1000)),
    commit_time_ms,
    has_gtids: true,
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let file_number = number::unsigned(envelope.text(Field::File)?.rsplit(|&byte| byte == b'.').next()?)?;
    let pos = number::unsigned(envelope.text(Field::Pos)?)?;
    let address = file_number.min(u64::MAX >> POS_BITS) << POS_BITS | pos.min((1 << POS_BITS) - 1);
    Some(Position::in_commit_order(address, digest(envelope, &[Field::File]) ^ pos))
}

/// Only MySQL 8's GTID events carry the commit time. MySQL 5.7 and older Debezium give the statement's, in whole
/// seconds. MariaDB, which once went by this name, has no colon in its GTIDs.
fn commit_time_ms(envelope: &Envelope<'_>) -> Option<i64> {
    let time_ms = envelope.integer(Field::TsMs)?;
    let has_fraction = time_ms % 1000 != 0 || envelope.integer(Field::TsUs).is_some_and(|time_us| time_us % 1000 != 0);
    (has_fraction && envelope.text(Field::Gtid)?.contains(&b':')).then_some(time_ms)
}
