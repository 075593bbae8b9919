//! All that lies upstream of a host: a workload runs on a database, whose log a connector sends to a broker.

mod broker;
mod connector;
mod consumer;
mod database;
mod debezium;
mod log;
mod steps;
mod workload;

pub use consumer::Reread;
pub(crate) use workload::pick;
pub use workload::{Action, Flavor, Keys, Reading, Step, Table, Workload};

use crate::Stream;
use connector::Connector;
use database::Database;

impl Workload {
    /// Runs it, until the connector has caught up, and returns what a consumer reads.
    pub fn stream(&self) -> Stream {
        let (mut database, mut connector) = (Database::new(self), Connector::new(self));
        for step in &self.steps {
            match *step {
                Step::Statement { session, table, action } => database.run(session, table, action),
                Step::Commit { session } => database.commit(session),
                Step::Heartbeat => database.heartbeat(),
                Step::Crash { seed } => connector.crash(&database.log, seed),
                Step::AddPartition => connector.broker.add_partition(),
                Step::IncrementalSnapshot => database.snapshot(true, usize::MAX),
                Step::Snapshot { rows } => {
                    database.snapshot(false, rows);
                    connector.start_afresh(&database.log);
                }
                Step::Rewind => {
                    database.rewind();
                    connector.start_afresh(&database.log);
                }
            }
        }
        database.commit_all();
        connector.start_afresh(&database.log);
        connector.broker.into_stream()
    }
}
