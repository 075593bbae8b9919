//! MariaDB, whose binary log is addressed as MySQL's is. Before Debezium 2.7 it is called `mysql`.

use super::{Connector, mysql};

pub const CONNECTOR: Connector =
    Connector { name: "mariadb", fields: &[], telltale: None, commit_time_ms: |_| None, ..mysql::CONNECTOR };
