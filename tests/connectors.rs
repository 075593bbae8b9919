//! Each connector, on written cases: a true repeat is dropped, and a change that a high-water mark would lose passes.

use floodmark::dedup::{Filter, Reason, Settings};
use floodmark::record::Record;
use floodmark::store::MemoryStore;
use floodmark::watermarks::{Delta, Reader};

fn filter() -> Filter<MemoryStore> {
    Filter::open(MemoryStore::default(), Settings::default()).unwrap()
}

fn judge(filter: &mut Filter<MemoryStore>, key: &str, value: &str) -> Reason {
    let record = Record { partition: Some(0), key: key.as_bytes(), value: value.as_bytes(), ..Record::default() };
    filter.judge(&record).unwrap().reason
}

fn update(filter: &mut Filter<MemoryStore>, key: &str, row: u32, source: &str) -> Reason {
    judge(filter, key, &format!(r#"{{"before":null,"after":{{"v":{row}}},"source":{{{source}}},"op":"u"}}"#))
}

/// `common` is in every `source`. `lower` is a later change of another row, whose plainest position is no higher than
/// that of `high`. `copy` is `high` again, with all that may differ in a copy.
#[track_caller]
fn assert_exact(common: &str, [high, lower, copy]: [&str; 3]) {
    let mut filter = filter();
    let reasons = [("1", high), ("2", lower), ("1", copy), ("2", lower)]
        .map(|(key, source)| update(&mut filter, key, 0, &format!("{common},{source}")));
    assert_eq!(reasons.map(Reason::passes), [true, true, false, false], "{reasons:?}");
}

/// The same where `high` and `lower` cannot end each other's visit, so that two `later` changes have to.
#[track_caller]
fn assert_exact_after(common: &str, [high, lower, copy]: [&str; 3], later: [&str; 2]) {
    let mut filter = filter();
    let reasons = [("1", high), ("2", lower), ("3", later[0]), ("4", later[1]), ("1", copy), ("2", lower)]
        .map(|(key, source)| update(&mut filter, key, 0, &format!("{common},{source}")));
    assert_eq!(reasons.map(Reason::passes), [true, true, true, true, false, false], "{reasons:?}");
}

#[test]
fn postgresql_commits_a_lower_lsn_later() {
    let sources = [
        r#""lsn":900,"sequence":"[\"60\",\"900\"]","xmin":1"#,
        r#""lsn":70,"sequence":"[\"950\",\"70\"]","xmin":1"#,
        r#""lsn":900,"sequence":"[null,\"900\"]","xmin":2"#,
    ];
    assert_exact(r#""connector":"postgresql","ts_ms":5"#, sources);
}

#[test]
fn mysql_and_mariadb_start_row_again_in_a_compressed_transaction() {
    for connector in ["mysql", "mariadb"] {
        let common = format!(r#""connector":"{connector}","file":"log.000001","ts_ms":5"#);
        let sources = [
            r#""pos":400,"row":3,"thread":8"#,
            r#""pos":400,"row":0,"thread":8"#,
            r#""pos":400,"row":3,"thread":null"#,
        ];
        assert_exact_after(&common, sources, [r#""pos":500"#, r#""pos":600"#]);
    }
}

#[test]
fn mongodb_gives_a_whole_transaction_one_position() {
    let sources = [r#""ord":7,"version":"2""#, r#""ord":7,"version":"2""#, r#""ord":7,"version":"3""#];
    assert_exact_after(r#""connector":"mongodb","ts_ms":5000"#, sources, [r#""ord":8"#, r#""ord":9"#]);
}

#[test]
fn sqlserver_lets_change_lsn_fall() {
    let high = r#""commit_lsn":"00000027:00000758:0005","change_lsn":"00000027:00000758:0003""#;
    let lower = r#""commit_lsn":"00000027:00000760:0002","change_lsn":"00000027:00000700:0001""#;
    assert_exact(r#""connector":"sqlserver","event_serial_no":1"#, [high, lower, high]);
}

#[test]
fn oracle_lets_scn_fall() {
    let high = r#""scn":"900","commit_scn":"950","txId":"a""#;
    assert_exact(r#""connector":"oracle""#, [high, r#""scn":"70","commit_scn":"950","txId":"b""#, high]);
}

#[test]
fn db2_lets_change_lsn_fall_and_dates_a_copy_anew() {
    let sources = [
        r#""commit_lsn":"00000000:00001b01:000000000005a11c","change_lsn":"00000000:00000000:0000000006c41ab4","ts_ms":1"#,
        r#""commit_lsn":"00000000:00001b02:000000000005a11d","change_lsn":"00000000:00000000:0000000006c41000","ts_ms":1"#,
        r#""commit_lsn":"00000000:00001b01:000000000005a11c","change_lsn":"00000000:00000000:0000000006c41ab4","ts_ms":9"#,
    ];
    assert_exact(r#""connector":"db2""#, sources);
}

#[test]
fn vitess_has_a_log_for_each_shard() {
    let source = |shard: &str, [left, right]: [u32; 2]| {
        let entry =
            |shard, last| format!(r#"{{\"keyspace\":\"k\",\"shard\":\"{shard}\",\"gtid\":\"MySQL56/a:1-{last}\"}}"#);
        format!(r#""shard":"{shard}","vgtid":"[{},{}]""#, entry("-80", left), entry("80-", right))
    };
    let sources = [source("-80", [90, 6]), source("80-", [90, 7]), source("-80", [90, 7])];
    let later = [source("-80", [91, 7]), source("80-", [91, 8])];
    let (sources, later) = (sources.each_ref().map(String::as_str), later.each_ref().map(String::as_str));
    assert_exact_after(r#""connector":"vitess","keyspace":"k""#, sources, later);
}

#[test]
fn informix_lets_change_lsn_fall() {
    let sources = [
        r#""commit_lsn":"99999","change_lsn":"99990","ts_ms":1"#,
        r#""commit_lsn":"100004","change_lsn":"9000","ts_ms":1"#,
        r#""commit_lsn":"99999","change_lsn":"99990","ts_ms":9"#,
    ];
    assert_exact(r#""connector":"informix","db":"d""#, sources);
}

#[test]
fn spanner_orders_only_each_key() {
    let sources = [
        r#""ts_ms":900,"server_transaction_id":"a","read_at_timestamp":1,"partition_token":"p""#,
        r#""ts_ms":70,"server_transaction_id":"b","read_at_timestamp":2,"partition_token":"q""#,
        r#""ts_ms":900,"server_transaction_id":"a","read_at_timestamp":3,"partition_token":"r""#,
    ];
    assert_exact(r#""connector":"spanner","sequence":"1","mod_number":0"#, sources);
}

#[test]
fn yugabytedb_has_a_log_for_each_tablet_or_numbers_as_postgresql_does() {
    let sources = [r#""lsn":"1:367::0:0""#, r#""lsn":"2:4:a2V5:1:0""#, r#""lsn":"1:367::0:0","sequence":"[null]""#];
    assert_exact(r#""connector":"yugabytedb","ts_ms":-8898156066356"#, sources);
    assert_exact(r#""connector":"YugabyteDB""#, [r#""lsn":900"#, r#""lsn":70"#, r#""lsn":900"#]);
}

#[test]
fn ticdc_orders_only_each_key_by_a_number_that_no_float_holds() {
    let [high, lower] = [447507027004751877_u64, 447507027004751876].map(|ts| format!(r#""commit_ts":{ts}"#));
    let common = r#""connector":"TiCDC","file":"","pos":0,"row":0"#;
    assert_exact(common, [&high, &lower, &high]);
    let mut filter = filter();
    assert!([lower, high].iter().all(|it| update(&mut filter, "1", 0, &format!("{common},{it}")) == Reason::New));
}

#[test]
fn cockroachdb_orders_only_each_key() {
    for field in ["ts_hlc", "mvcc_timestamp"] {
        let source =
            |counter, node| format!(r#""{field}":"1745527600910013000.000000000{counter}","node_id":"{node}""#);
        assert_exact(r#""origin":"cockroachdb","table_name":"t""#, [&source(2, 1), &source(1, 1), &source(2, 3)]);
    }
}

#[test]
fn where_only_keys_are_ordered_another_keys_progress_ends_no_doubt() {
    let mut filter = filter();
    let mut judge = |key, ts_ms: u32, sequence: u32| {
        let source = format!(
            r#""connector":"spanner","ts_ms":{ts_ms},"server_transaction_id":"t{ts_ms}","sequence":"{sequence}""#
        );
        update(&mut filter, key, sequence, &source)
    };
    // The filter joins at the second half of a transaction, whose replay another key's change then splits.
    let reasons = [judge("1", 5, 2), judge("2", 6, 1), judge("1", 5, 1), judge("2", 7, 1), judge("1", 5, 2)];
    assert_eq!(reasons[2..], [Reason::OutOfOrder, Reason::New, Reason::InDoubt]);
}

#[test]
fn a_tablet_that_lags_raises_no_alarm() {
    let mut filter = filter();
    for index in [9000].into_iter().chain(1..2000) {
        let source = format!(r#""connector":"yugabytedb","lsn":"1:{index}::0:0","ts_ms":{}"#, index % 9000);
        assert!(update(&mut filter, &index.to_string(), 0, &source).passes());
    }
    assert_eq!(filter.take_notices(), []);
}

#[test]
fn cassandra_and_flink_give_no_proof() {
    let values = [
        r#"{"op":"i","source":{"connector":"cassandra","name":"n","file":"CommitLog-7-1.log","pos":54},"after":{}}"#,
        r#"{"before":null,"after":{"id":1},"op":"c","source":{"db":"d","table":"t"}}"#,
        r#"{"before":null,"after":{"id":1},"op":"c"}"#,
    ];
    for value in values {
        let mut filter = filter();
        assert_eq!([value; 2].map(|value| judge(&mut filter, "1", value)), [Reason::NoProof; 2], "{value}");
    }
}

#[test]
fn avro_that_is_printed_as_json_is_read_through_its_unions() {
    let sources = [
        r#""lsn":{"long":900},"sequence":{"string":"[\"60\",\"900\"]"}"#,
        r#""lsn": {"long": 70}, "sequence": null"#,
        r#""lsn":{"long":900},"sequence":null"#,
    ];
    assert_exact(r#""connector":"postgresql","snapshot":{"string":"false"}"#, sources);
    let value = br#"{"before": null, "after": {"shop.orders.Value": {"id": 1, "region": {"string": "eu"}}}, "op": "c",
        "source": {"connector": "postgresql", "ts_ms": {"long": 5}, "snapshot": {"string": "false"}}}"#;
    let reading = Reader::new(vec!["region".into()]).read(&Record { value, ..Record::default() });
    assert_eq!((reading.source_ts, reading.delta), (Some(5), Delta::Partitions(vec![vec!["eu".into()]])));
}

#[test]
fn kcats_decoded_avro_is_read_and_its_failed_decode_is_no_tombstone() {
    let value =
        r#"{"before": {"Value": {"id": 1}}, "source": {"connector": "postgresql", "lsn": {"long": 5}}, "op": "d"}"#;
    let line = |rest: &str| format!(r#"{{"topic":"t","partition":0,"offset":0,"key":{{"id": 1}},"payload":{rest}}}"#);
    let (delete, failed) = (line(&format!(r#"{value},"value_schema_id":2"#)), line(r#"null,"payload_error":"no""#));
    let dump = floodmark::dump::Dump::of([&*delete, &delete.replace('5', "6"), &delete, &failed].join("\n").as_bytes());
    let mut filter = filter();
    let reasons = [0, 1, 2, 3].map(|number| filter.judge(&dump.batch.get(number).unwrap()).unwrap().reason);
    assert_eq!(reasons, [Reason::New, Reason::New, Reason::Repeat, Reason::Unreadable]);
}

#[test]
fn cloud_events_that_share_an_id_are_told_apart_by_their_data() {
    for data in [r#"{"after":{"v":ROW}}"#, r#"{"schema":{},"payload":{"after":{"v":ROW}}}"#, r#""AAAAAAROW""#] {
        let mut filter = filter();
        let reasons = [("1", 4), ("2", 4), ("3", 5), ("1", 4), ("2", 4)].map(|(row, pos)| {
            let attributes = format!(
                r#""iodebeziumop":"u","iodebeziumconnector":"mysql","iodebeziumfile":"b.1","iodebeziumpos":"{pos}""#
            );
            judge(
                &mut filter,
                "1",
                &format!(r#"{{"id":"x","specversion":"1.0",{attributes},"data":{}}}"#, data.replace("ROW", row)),
            )
        });
        assert_eq!(reasons, [Reason::New, Reason::New, Reason::New, Reason::Repeat, Reason::Repeat], "{data}");
    }
}
