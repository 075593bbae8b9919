//! All the connectors, and which of them wrote a record.

use super::{
    Connector, cockroachdb, db2, informix, mariadb, mongodb, mysql, oracle, postgresql, spanner, sqlserver, ticdc,
    vitess, yugabytedb,
};
use crate::read::envelope::{Envelope, Form};
use crate::read::field;

/// Of several connectors that fit a record, the first counts.
pub const ALL: &[&Connector] = &[
    &postgresql::CONNECTOR,
    &mysql::CONNECTOR,
    &mariadb::CONNECTOR,
    &mongodb::CONNECTOR,
    &sqlserver::CONNECTOR,
    &oracle::CONNECTOR,
    &db2::CONNECTOR,
    &vitess::CONNECTOR,
    &informix::CONNECTOR,
    &spanner::CONNECTOR,
    &yugabytedb::CONNECTOR,
    &yugabytedb::OVER_GRPC,
    &ticdc::CONNECTOR,
    &cockroachdb::CONNECTOR,
];

/// Finds the connector that wrote a record.
pub fn of(envelope: &Envelope<'_>) -> Option<&'static Connector> {
    let name = envelope.text(field::CONNECTOR);
    let is_claimed = |connector: &&Connector| connector.claims.is_some_and(|claims| claims(envelope));
    let is_named = |connector: &&Connector| match name {
        Some(name) => connector.name.as_bytes().eq_ignore_ascii_case(name),
        None => connector.telltale.is_some_and(|field| envelope.has(field)),
    };
    ALL.iter().copied().find(is_claimed).or_else(|| ALL.iter().copied().find(is_named))
}

/// Says whether a record is of a kind in which nothing could prove a repeat.
///
/// Each of Cassandra's replicas sends a write from its own log, and no field names the node. Flink CDC names neither
/// a connector nor a position.
pub fn gives_no_proof(envelope: &Envelope<'_>) -> bool {
    match envelope.text(field::CONNECTOR) {
        Some(name) => name.starts_with(b"cassandra") || name == b"dse",
        None => envelope.form() == Form::Envelope && !envelope.has(field::NAME),
    }
}
