//! YugabyteDB. Each tablet has a log of its own, so order holds only for each key.

use super::postgresql::{self, LSN};
use super::{Connector, USUAL, digest};
use crate::read::envelope::{Envelope, Form};
use crate::read::field::{self, fields};
use crate::read::json::number;
use crate::read::position::Position;

fields! {
    TABLET_ID = 53, Source("tablet_id");
    COMMIT_TIME = 54, Source("commit_time");
    RECORD_TIME = 55, Source("record_time");
}

/// The connector for logical replication, which writes PostgreSQL's numbers, and early ones for gRPC.
pub const CONNECTOR: Connector = Connector {
    name: "yugabytedb",
    fields: FIELDS,
    scope: &[field::DB],
    position: |envelope| in_tablet(envelope).or_else(|| (postgresql::CONNECTOR.position)(envelope)),
    reads: &[LSN],
    leaves_out: &["xmin", "origin", "origin_lsn"],
    has_one_order: false,
    ..USUAL
};

/// The connector for gRPC. Its `lsn` is the checkpoint at which a poll began: changes share it, and a copy has another.
pub const OVER_GRPC: Connector = Connector {
    fields: &[],
    claims: Some(is_over_grpc),
    scope: &[field::DB, TABLET_ID],
    position: by_hybrid_times,
    reads: &[COMMIT_TIME, RECORD_TIME],
    leaves_out: &["lsn"],
    ..CONNECTOR
};

/// The release that gave `lsn` that meaning also added `tablet_id`.
fn is_over_grpc(envelope: &Envelope<'_>) -> bool {
    envelope.text(TABLET_ID).is_some()
        && envelope.text(field::CONNECTOR).is_none_or(|name| name.eq_ignore_ascii_case(CONNECTOR.name.as_bytes()))
}

/// A snapshot's rows have no commit time.
fn by_hybrid_times(envelope: &Envelope<'_>) -> Option<Position> {
    let time = |field| envelope.text(field).and_then(number::unsigned);
    let (commit, written) = (time(COMMIT_TIME).filter(|&commit| commit != 0)?, time(RECORD_TIME)?);
    Some(Position { commit: u128::from(commit) << 64 | u128::from(written), address: commit, tie: written })
}

const WRITE_BITS: u32 = 20;

/// Reads `term:index:key:write_id:time`. A tablet's index goes on rising from one term to the next.
fn in_tablet(envelope: &Envelope<'_>) -> Option<Position> {
    // Only a whole `source` shows, by its lack of a tablet, that `lsn` is the change's own.
    let is_own = envelope.form() == Form::Envelope && !envelope.has(RECORD_TIME);
    let mut parts = envelope.text(LSN).filter(|_| is_own)?.split(|&byte| byte == b':');
    let index = number::unsigned(parts.nth(1)?).filter(|&index| index != 0)?;
    // A snapshot's rows have -1.
    let write = number::unsigned(parts.nth(1)?)?.min((1 << WRITE_BITS) - 1);
    let address = index.checked_mul(1 << WRITE_BITS)? | write;
    Some(Position::in_commit_order(address, digest(envelope, &[LSN])))
}
