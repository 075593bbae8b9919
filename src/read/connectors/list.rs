//! All the connectors, and which of them wrote a record.

use super::Connector;
use crate::read::envelope::{Envelope, Form};
use crate::read::field;

/// Of several connectors that fit a record, the first counts.
pub const ALL: &[&Connector] = &[
    &super::postgresql::CONNECTOR,
    &super::mysql::CONNECTOR,
    &super::mariadb::CONNECTOR,
    &super::mongodb::CONNECTOR,
    &super::sqlserver::CONNECTOR,
    &super::oracle::CONNECTOR,
    &super::db2::CONNECTOR,
    &super::vitess::CONNECTOR,
    &super::informix::CONNECTOR,
    &super::spanner::CONNECTOR,
    &super::yugabytedb::CONNECTOR,
    &super::yugabytedb::OVER_GRPC,
    &super::ticdc::CONNECTOR,
    &super::cockroachdb::CONNECTOR,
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
