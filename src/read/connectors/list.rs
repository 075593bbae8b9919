//! All the connectors, and which of them wrote a record.

use super::{
    Connector, cockroachdb, db2, informix, mariadb, mongodb, mysql, oracle, postgresql, spanner, sqlserver, ticdc,
    vitess, yugabytedb,
};
use crate::read::envelope::{Envelope, Field, Form};

const ALL: &[&Connector] = &[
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
    &ticdc::CONNECTOR,
    &cockroachdb::CONNECTOR,
];

/// Finds the connector that wrote a record.
pub fn of(envelope: &Envelope<'_>) -> Option<&'static Connector> {
    let name = envelope.text(Field::Connector);
    if yugabytedb::is_over_grpc(envelope) {
        return Some(&yugabytedb::OVER_GRPC);
    }
    ALL.iter().copied().find(|connector| match name {
        Some(name) => connector.name.as_bytes().eq_ignore_ascii_case(name),
        None => connector.telltale.is_some_and(|field| envelope.has(field)),
    })
}

/// Says whether a record is of a kind in which nothing could prove a repeat.
///
/// Each of Cassandra's replicas sends a write from its own log, and no field names the node. Flink CDC names neither
/// a connector nor a position.
pub fn gives_no_proof(envelope: &Envelope<'_>) -> bool {
    match envelope.text(Field::Connector) {
        Some(name) => name.starts_with(b"cassandra") || name == b"dse",
        None => envelope.form() == Form::Envelope && !envelope.has(Field::Name),
    }
}
