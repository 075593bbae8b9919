//! YugabyteDB. Each tablet has a log of its own, which no field names, so order holds only for each key.

use super::{Connector, USUAL, digest, postgresql};
use crate::change::Position;
use crate::envelope::{Envelope, Field};
use crate::json::number;

pub const CONNECTOR: Connector = Connector {
    name: "yugabytedb",
    scope: &[Field::Db],
    // The connector for logical replication writes PostgreSQL's numbers.
    position: |envelope| in_tablet(envelope).or_else(|| (postgresql::CONNECTOR.position)(envelope)),
    has_one_order: false,
    old_rows_are_whole: false,
    ..USUAL
};

const WRITE_BITS: u32 = 20;

/// Reads `term:index:key:write_id:time`. A tablet's index goes on rising from one term to the next.
fn in_tablet(envelope: &Envelope<'_>) -> Option<Position> {
    let mut parts = envelope.text(Field::Lsn)?.split(|&byte| byte == b':');
    let index = number::unsigned(parts.nth(1)?).filter(|&index| index != 0)?;
    // A snapshot's rows have -1.
    let write = number::unsigned(parts.nth(1)?)?.min((1 << WRITE_BITS) - 1);
    let address = index.checked_mul(1 << WRITE_BITS)? | write;
    Some(Position::in_commit_order(address, digest(envelope, &[Field::Lsn])))
}
