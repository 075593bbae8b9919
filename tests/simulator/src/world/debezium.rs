//! An event as Debezium's JSON.

use floodmark::record::Headers;

use super::log::{BINLOG_SPAN, Event, Kind};
use super::{Flavor, Workload};

/// What differs between one sending of an event and another.
#[derive(Debug, Clone, Copy)]
pub struct Sending {
    pub clock_ms: i64,
    /// The connector has seen a commit since it started.
    pub knows_a_commit: bool,
}

pub fn key(workload: &Workload, event: &Event) -> Vec<u8> {
    let key = match (event.kind, event.key) {
        (Kind::Begin | Kind::End, _) => format!(r#"{{"id":"{}"}}"#, event.transaction),
        (Kind::Heartbeat, _) => r#"{"serverName":"shop"}"#.into(),
        (_, Some(key)) if workload.flavor == Flavor::Mongodb => format!(r#"{{"id":"{key}"}}"#),
        (_, Some(key)) => format!(r#"{{"id":{key}}}"#),
        (_, None) => return Vec::new(),
    };
    with_schema(workload, key)
}

/// Debezium names its run from 3.4 on. Here, the workloads without schemas do.
pub fn shows_runs(workload: &Workload) -> bool {
    !workload.has_schemas
}

pub fn headers(workload: &Workload, run: u32) -> Vec<u8> {
    let mut headers = Vec::new();
    if shows_runs(workload) {
        Headers::append(&mut headers, b"__debezium.context.runId", format!("run-{run:08}").as_bytes());
    }
    headers
}

pub fn value(workload: &Workload, event: &Event, sending: Sending) -> Vec<u8> {
    let (Event { transaction, time_ms, .. }, clock_ms) = (event, sending.clock_ms);
    let marker = |status| {
        // A run that starts inside a transaction counts only the rest of it.
        let count = if status == "END" { clock_ms.to_string() } else { "null".into() };
        format!(r#"{{"status":"{status}","id":"{transaction}","event_count":{count},"data_collections":null}}"#)
    };
    let op = match event.kind {
        _ if event.is_unreadable && transaction % 2 == 0 => return format!("\0\0\0\0\x07{transaction}").into_bytes(),
        _ if event.is_unreadable => return format!("{{{transaction}").into_bytes(),
        Kind::Tombstone => return Vec::new(),
        Kind::Delete if workload.flavor == Flavor::PostgresqlBareDeletes => return b"null".into(),
        Kind::Begin => return with_schema(workload, marker("BEGIN")),
        Kind::End => return with_schema(workload, marker("END")),
        Kind::Heartbeat => return with_schema(workload, format!(r#"{{"ts_ms":{clock_ms}}}"#)),
        Kind::Insert => 'c',
        Kind::Update => 'u',
        Kind::Delete => 'd',
        Kind::Truncate => 't',
        Kind::Read | Kind::IncrementalRead => 'r',
    };
    let id = event.key.unwrap_or(0);
    let rows = match (workload.flavor, event.after) {
        (flavor, after) if flavor.is_flat() => {
            let (value, deleted, lsn) = (after.or(event.before).unwrap_or(0), op == 'd', lsn(event));
            let added = format!(r#""__op":"{op}","__lsn":{lsn},"__source_ts_ms":{time_ms},"__ts_ms":{clock_ms}"#);
            return with_schema(workload, format!(r#"{{"id":{id},"v":{value},"__deleted":"{deleted}",{added}}}"#));
        }
        (Flavor::Mongodb, Some(value)) if op == 'u' => format!(
            r#""after":"{{\"_id\": {id},\"v\": {clock_ms}}}","updateDescription":{{"updatedFields":"{{\"v\": {value}}}"}}"#
        ),
        (Flavor::Mongodb, Some(value)) => {
            format!(r#""after":"{{\"_id\": {id},\"v\": {value}}}","updateDescription":null"#)
        }
        (Flavor::Mongodb, None) => r#""after":null,"updateDescription":null"#.into(),
        (_, after) => {
            let row = |value: Option<u32>| value.map_or("null".into(), |value| format!(r#"{{"id":{id},"v":{value}}}"#));
            let is_partial = workload.has_partial_old_rows && matches!(op, 'u' | 'd');
            let before = if is_partial { format!(r#"{{"id":{id},"v":null}}"#) } else { row(event.before) };
            format!(r#""before":{before},"after":{}"#, row(after))
        }
    };
    let snapshot = match event.kind {
        Kind::Read => "true",
        Kind::IncrementalRead => "incremental",
        _ => "false",
    };
    let (own, table) = (own_fields(workload.flavor, event, sending), event.table);
    let value = format!(
        r#"{{{rows},"source":{{"name":"shop","snapshot":"{snapshot}","db":"shop","table":"t{table}",{own}}},"op":"{op}","ts_ms":{clock_ms}}}"#
    );
    with_schema(workload, value)
}

/// Returns the members of `source` that are the connector's own.
fn own_fields(flavor: Flavor, event: &Event, sending: Sending) -> String {
    let (row, commit, address) = (event.row, event.place.commit, event.place.address);
    let time_ms = event.shown_time_ms();
    match flavor {
        Flavor::Postgresql
        | Flavor::PostgresqlForgetful
        | Flavor::PostgresqlFlat
        | Flavor::PostgresqlBareDeletes
        | Flavor::PostgresqlWal2json => {
            let is_known = sending.knows_a_commit || flavor != Flavor::PostgresqlForgetful;
            let (commit, lsn) = (if is_known { format!(r#"\"{commit}\""#) } else { "null".into() }, lsn(event));
            format!(r#""connector":"postgresql","ts_ms":{time_ms},"sequence":"[{commit},\"{address}\"]","lsn":{lsn}"#)
        }
        Flavor::Mysql | Flavor::MysqlUpgraded | Flavor::MysqlCompressed | Flavor::MysqlMisdating => {
            let (file, pos) = (1 + address / BINLOG_SPAN, address % BINLOG_SPAN * 200);
            // The connector misdates only without GTIDs.
            let gtid =
                if flavor == Flavor::MysqlMisdating { "null".into() } else { format!(r#""u:{}""#, event.transaction) };
            format!(
                r#""connector":"mysql","ts_ms":{time_ms},"gtid":{gtid},"file":"binlog.{file:06}","pos":{pos},"row":{row}"#
            )
        }
        Flavor::Mongodb => format!(r#""connector":"mongodb","ts_ms":{time_ms},"ord":{address}"#),
        Flavor::Sqlserver => format!(
            r#""connector":"sqlserver","ts_ms":{time_ms},"change_lsn":"00000025:{address:08x}:0001","commit_lsn":"00000025:{commit:08x}:0001","event_serial_no":{row}"#
        ),
    }
}

fn lsn(event: &Event) -> String {
    if event.kind == Kind::IncrementalRead { "null".into() } else { event.place.address.to_string() }
}

fn with_schema(workload: &Workload, payload: String) -> Vec<u8> {
    if workload.has_schemas {
        format!(r#"{{"schema":{{"type":"struct","fields":[],"optional":false}},"payload":{payload}}}"#).into_bytes()
    } else {
        payload.into_bytes()
    }
}
