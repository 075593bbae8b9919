//! The order of each connector's positions.

use super::connectors::of;
use super::position::Position;
use super::shapes::Shapes;

/// Returns the position of a change whose `source` has these members.
fn position(source: &str) -> Option<Position> {
    let value = format!(r#"{{"source":{{{source}}},"op":"c"}}"#);
    let mut shapes = Shapes::new(1, 0);
    let envelope = shapes.read(0, value.as_bytes()).unwrap();
    (of(&envelope).unwrap().position)(&envelope)
}

fn assert_rising(sources: &[&str]) {
    for pair in sources.windows(2) {
        let [lower, higher] = [pair[0], pair[1]].map(|source| position(source).unwrap());
        assert!(lower.is_below(&higher) && !higher.is_below(&lower) && !lower.is_same(&higher), "{pair:?}");
    }
}

#[test]
fn in_postgresql_a_later_commit_is_higher_whatever_its_lsn() {
    assert_rising(&[
        r#""lsn":50,"sequence":"[null,\"50\"]""#,
        r#""lsn":900,"sequence":"[\"60\",\"900\"]""#,
        r#""lsn":70,"sequence":"[\"1000\",\"70\"]""#,
    ]);
}

#[test]
fn in_postgresql_a_copy_without_the_previous_commit_is_at_the_same_position() {
    let original = position(r#""lsn":70,"sequence":"[\"60\",\"70\"]""#).unwrap();
    assert!(original.is_same(&position(r#""lsn":70,"sequence":"[null,\"70\"]""#).unwrap()));
}

#[test]
fn in_postgresql_a_stale_sequence_is_no_position() {
    assert_eq!(position(r#""lsn":null,"sequence":"[\"60\",\"70\"]""#), None);
}

#[test]
fn in_mysql_files_and_places_compare_as_numbers() {
    assert_rising(&[
        r#""file":"binlog.999999","pos":9955"#,
        r#""file":"binlog.999999","pos":10281"#,
        r#""file":"binlog.1000000","pos":4"#,
    ]);
}

#[test]
fn in_mysql_a_place_without_its_file_is_no_position() {
    assert_eq!([position(r#""file":"","pos":0"#), position(r#""pos":4"#)], [None, None]);
}

#[test]
fn in_mongodb_old_and_new_versions_share_one_order() {
    assert_rising(&[r#""sec":1700000000,"ord":9"#, r#""sec":1700000000,"ord":10"#, r#""ts_ms":1700000001000,"ord":1"#]);
}

#[test]
fn in_mongodb_a_snapshot_row_has_no_position() {
    assert_eq!(position(r#""ts_ms":1700000001000,"ord":-1"#), None);
}

#[test]
fn in_sqlserver_changes_go_by_their_commit_first() {
    assert_rising(&[
        r#""connector":"sqlserver","commit_lsn":"0010003c:00000c00:0005","change_lsn":null"#,
        r#""connector":"sqlserver","commit_lsn":"0010003c:00000c20:0011","change_lsn":"0010003c:00000c20:0002""#,
        r#""connector":"sqlserver","commit_lsn":"0010003c:00000c20:0011","change_lsn":"0010003c:00000c20:0003""#,
        r#""connector":"sqlserver","commit_lsn":"0010003d:00000010:0001","change_lsn":"0010003c:00000a00:0001""#,
    ]);
}

#[test]
fn in_oracle_scns_compare_as_numbers_of_any_length() {
    assert_rising(&[
        r#""scn":9999980,"commit_scn":null"#,
        r#""scn":"9999996","commit_scn":"9999999""#,
        r#""scn":"9999990","commit_scn":"10000004""#,
        r#""scn":"9999991","commit_scn":"100000000000000000000004""#,
    ]);
}

#[test]
fn in_oracle_two_transactions_at_one_scn_are_at_different_positions() {
    let [one, other] = ["a", "b"].map(|id| position(&format!(r#""scn":"5","commit_scn":"6","txId":"{id}""#)).unwrap());
    assert!(!one.is_same(&other));
}

#[test]
fn in_db2_changes_go_by_their_commit_first() {
    assert_rising(&[
        r#""commit_lsn":"00000000:00001b01:000000000005a11c","change_lsn":"00000000:00000000:0000000006c41ab4""#,
        r#""commit_lsn":"00000000:00001b01:000000000005a11c","change_lsn":"00000000:00000000:0000000006c41ab5""#,
        r#""commit_lsn":"00000000:00001b02:000000000005a11d","change_lsn":"00000000:00000000:0000000006c41000""#,
    ]);
}

fn vitess_source(shard: &str, own: &str, other: &str) -> String {
    let entry = |shard, gtid| format!(r#"{{\"keyspace\":\"k\",\"shard\":\"{shard}\",\"gtid\":\"{gtid}\"}}"#);
    format!(r#""keyspace":"k",{shard}"vgtid":"[{},{}]""#, entry("80-", other), entry("-80", own))
}

#[test]
fn in_vitess_only_the_rows_own_shard_counts() {
    let shard = r#""shard":"-80","#;
    assert_rising(&[
        &vitess_source(shard, "MySQL56/a:1-99", "MySQL56/b:1-500"),
        &vitess_source(shard, "MySQL56/a:1-100", "MySQL56/b:1-7"),
        &vitess_source(shard, "MySQL56/a:1-100,c:1", "MySQL56/b:1-7"),
    ]);
}

#[test]
fn in_vitess_a_row_of_an_unnamed_shard_among_several_has_no_position() {
    assert_eq!(position(&vitess_source("", "MySQL56/a:1-99", "MySQL56/b:1-5")), None);
}
