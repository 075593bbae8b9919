//! YugabyteDB. Each tablet has a log of its own, so order holds only for each key.

use super::{Connector, USUAL, digest, postgresql};
use crate::read::envelope::{Envelope, Field, Form};
use crate::read::json::number;
use crate::read::position::Position;

/// The connector for logical replication, which writes PostgreSQL's numbers, and early ones for gRPC.
pub const CONNECTOR: Connector = Connector {
    name: "yugabytedb",
    scope: &[Field::Db],
    position: |envelope| in_tablet(envelope).or_else(|| (postgresql::CONNECTOR.position)(envelope)),
    reads: &[Field::Lsn],
    leaves_out: &["xmin", "origin", "origin_lsn"],
    has_one_order: false,
    ..USUAL
};

/// The connector for gRPC. Its `lsn` is the checkpoint at which a poll began: changes share it, and a copy has another.
pub const OVER_GRPC: Connector = Connector {
    scope: &[Field::Db, Field::TabletId],
    position: by_hybrid_times,
    reads: &[Field::CommitTime, Field::RecordTime],
    leaves_out: &["lsn"],
    ..CONNECTOR
};

/// The release that gave `lsn` that meaning also added `tablet_id`.
pub fn is_over_grpc(envelope: &Envelope<'_>) -> bool {
    envelope.text(Field::TabletId).is_some()
        && envelope.text(Field::Connector).is_none_or(|name| name.eq_ignore_ascii_case(CONNECTOR.name.as_bytes()))
}

/// A snapshot's rows have no commit time.
fn by_hybrid_times(envelope: &Envelope<'_>) -> Option<Position> {
    let time = |field| envelope.text(field).and_then(number::unsigned);
    let (commit, written) = (time(Field::CommitTime).filter(|&commit| commit != 0)?, time(Field::RecordTime)?);
    Some(Position { commit: u128::from(commit) << 64 | u128::from(written), address: commit, tie: written })
}

const WRITE_BITS: u32 = 20;

/// Reads `term:index:key:write_id:time`. A tablet's index goes on rising from one term to the next.
fn in_tablet(envelope: &Envelope<'_>) -> Option<Position> {
    // Only a whole `source` shows, by its lack of a tablet, that `lsn` is the change's own.
    let is_own = envelope.form() == Form::Envelope && !envelope.has(Field::RecordTime);
    let mut parts = envelope.text(Field::Lsn).filter(|_| is_own)?.split(|&byte| byte == b':');
    let index = number::unsigned(parts.nth(1)?).filter(|&index| index != 0)?;
    // A snapshot's rows have -1.
    let write = number::unsigned(parts.nth(1)?)?.min((1 << WRITE_BITS) - 1);
    let address = index.checked_mul(1 << WRITE_BITS)? | write;
    Some(Position::in_commit_order(address, digest(envelope, &[Field::Lsn])))
}
