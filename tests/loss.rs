//! Dumps in which a real change looks much like a repeat: those in `tests/data/loss/`, and more of each kind.

use std::fs;
use std::path::Path;

use floodmark::change::{Identity, Locator};
use floodmark::dedup::{Filter, Settings};
use floodmark::dump::Dump;
use floodmark::store::MemoryStore;
use serde_json::{Value, json};

/// Returns the lines that are dropped, from 1. `flags` are spelt as the program's.
fn dropped(flags: &str, text: &str) -> Vec<usize> {
    let words: Vec<_> = flags.split_whitespace().collect();
    let places = |flag| -> Vec<Locator> {
        words.chunks(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].parse().unwrap()).collect()
    };
    let mut settings = Settings::default();
    let identity = Identity::new(places("--position"), places("--event-id").pop()).unwrap();
    settings.identity = identity.ignoring(places("--ignore")).unwrap();
    let (dump, mut filter) = (Dump::of(text.as_bytes()), Filter::open(MemoryStore::default(), settings).unwrap());
    (1..=dump.batch.len()).filter(|line| !filter.judge(&dump.batch.get(line - 1).unwrap()).unwrap().passes()).collect()
}

#[test]
fn each_dump_loses_nothing_and_drops_its_provable_repeats() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/loss")).unwrap();
    let is_dump = |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "jsonl" || it == "txt");
    let dumps: Vec<_> = files.map(|file| file.unwrap().path()).filter(is_dump).collect();
    assert_eq!(dumps.len(), 14);
    for path in dumps {
        let read = |extension| fs::read_to_string(path.with_extension(extension)).unwrap_or_default();
        let numbers =
            |extension| read(extension).split_whitespace().map(|it| it.parse().unwrap()).collect::<Vec<usize>>();
        let (repeats, dropped) = (numbers("repeats"), dropped(&read("flags"), &fs::read_to_string(&path).unwrap()));
        assert!(dropped.iter().all(|line| repeats.contains(line)), "{path:?} drops {dropped:?}");
        assert!(
            repeats.len() - dropped.len() <= numbers("unprovable").into_iter().sum(),
            "{path:?} drops only {dropped:?}"
        );
    }
}

fn kcat(key: &str, value: &Value, headers: &[&str]) -> String {
    format!("{}\n", json!({"topic": "t", "partition": 0, "key": key, "payload": value.to_string(), "headers": headers}))
}

fn insert(lsn: u32) -> Value {
    json!({"after": {"n": 1}, "source": {"connector": "postgresql", "lsn": lsn}, "op": "c"})
}

#[test]
fn no_tables_key_proves_that_like_records_in_a_row_are_one_change() {
    for key in [r#"{"id":1}"#, r#"{"id":1,"part":null}"#, "default", "NULL"] {
        let lines = [1, 2, 2, 2].map(|lsn| kcat(key, &insert(lsn), &[]));
        assert_eq!(dropped("", &lines.concat()), [0; 0], "{key}");
    }
}

#[test]
fn mongodbs_id_proves_it_only_for_a_change_that_shows_itself() {
    let twice = |key: &str, op: &str, updated: Option<&str>| {
        let change = |ord| {
            let source = json!({"connector": "mongodb", "ts_ms": 5000, "ord": ord});
            let description = updated.map(|updated| json!({"updatedFields": updated}));
            json!({"after": r#"{"_id": 1,"n": 5}"#, "updateDescription": description, "source": source, "op": op})
        };
        dropped("", &[1, 2, 2].map(|ord| kcat(key, &change(ord), &[])).concat())
    };
    let id = r#"{"id":"1"}"#;
    assert_eq!([twice(id, "c", None), twice(id, "u", Some(r#"{"n": 5}"#))], [[3]; 2]);
    for (key, updated) in [(id, None), (id, Some("{}")), (id, Some(r#"{"sub": {"n": 5}}"#))] {
        assert_eq!(twice(key, "u", updated), [0; 0], "{updated:?}");
    }
    for key in [r#"{"id":"12"}"#, r#"{"id":""}"#, r#"{"n":"1"}"#, "default"] {
        assert_eq!(twice(key, "c", None), [0; 0], "{key}");
    }
}

#[test]
fn keys_that_look_framed_or_wrapped_keep_all_their_bytes() {
    let long = |number: u64| String::from_utf8(number.to_be_bytes().into()).unwrap();
    let pairs = [
        [long((1 << 24) + 1), long((1 << 32) + 1)],
        ["\0\0\0\x01order-7".into(), "\0\0\0\x02order-7".into()],
        [r#"{"schema":"a","payload":7}"#.into(), r#"{"schema":"b","payload":7}"#.into()],
    ];
    for [one, other] in pairs {
        let lines = [&one, &other, &one].map(|key| kcat(key, &json!({"seq": 1}), &[]));
        assert_eq!(dropped("--event-id /seq", &lines.concat()), [3], "{one:?}");
    }
}

#[test]
fn binary_keys_that_rpk_prints_alike_are_told_apart_by_their_values() {
    let lines = [200, 201, 200].map(|account| kcat("\0\0\0\u{fffd}", &json!({"seq": 1, "account": account}), &[]));
    assert_eq!(dropped("--event-id /seq", &lines.concat()), [3]);
}

#[test]
fn a_column_that_may_be_headers_or_a_label_still_tells_lines_apart() {
    for columns in
        ["order:#", "Partition:0\torder:#\tk", "shard:#,a\tk", "a:1,#\tk", "Delivery:#", "Offset:4\tOffset:#"]
    {
        let lines = ["1", "2", "1"].map(|digit| format!("{}\t{{\"version\":1}}\n", columns.replace('#', digit)));
        assert_eq!(dropped("--event-id /version", &lines.concat()), [3], "{columns}");
    }
}

#[test]
fn a_column_is_headers_if_its_names_or_the_user_say_so() {
    for (flags, column) in [
        ("--event-id /version", "traceparent:#"),
        ("--event-id /version", "sent:#,__debezium.context.taskId:0"),
        ("--event-id header:id", "id:7,sent:#"),
        ("--event-id /version --ignore header:sent", "kind:a,sent:#"),
    ] {
        let lines = ["1", "2"].map(|digit| format!("{}\tk\t{{\"version\":1}}\n", column.replace('#', digit)));
        assert_eq!(dropped(flags, &lines.concat()), [2], "{column}");
    }
}

#[test]
fn an_unknown_member_of_a_wrapper_tells_lines_apart_unless_it_is_ignored() {
    for member in ["cluster", "partition"] {
        let line = |name| {
            format!("{{\"topic\":\"t\",\"offset\":3,\"{member}\":\"{name}\",\"key\":\"k\",\"payload\":{{\"id\":1}}}}\n")
        };
        let text = ["a", "b", "a"].map(line).concat();
        assert_eq!(dropped("--event-id /id", &text), [3], "{member}");
        assert_eq!(dropped(&format!("--event-id /id --ignore header:{member}"), &text), [2, 3], "{member}");
    }
}

const SERVER: &str = "__debezium.context.connectorLogicalName";

#[test]
fn two_servers_on_one_topic_have_their_own_changes_and_their_own_twins() {
    for (flags, member) in [("", "__lsn"), ("--position /at", "at")] {
        let sent = [("a", 1), ("b", 9), ("a", 5), ("b", 5), ("a", 5), ("a", 7), ("a", 5)];
        let lines = sent.map(|(server, position)| kcat("k", &json!({"n": 1, member: position}), &[SERVER, server]));
        assert_eq!(dropped(flags, &lines.concat()), [7], "{flags}");
    }
}

#[test]
fn two_servers_on_one_topic_have_their_own_event_ids() {
    let lines =
        [("a", 1), ("b", 1), ("a", 2), ("a", 2)].map(|(server, id)| kcat("k", &json!({"id": id}), &[SERVER, server]));
    assert_eq!(dropped("--event-id /id", &lines.concat()), [4]);
}

#[test]
fn a_source_that_named_no_server_goes_on_as_the_first_servers_alone() {
    let sent: [(&[&str], u32); 6] =
        [(&[], 1), (&[], 2), (&[], 3), (&[SERVER, "a"], 2), (&[SERVER, "b"], 9), (&[SERVER, "b"], 2)];
    assert_eq!(
        dropped("", &sent.map(|(headers, lsn)| kcat("k", &json!({"n": 1, "__lsn": lsn}), headers)).concat()),
        [4]
    );
}

#[test]
fn markers_with_one_id_are_told_apart_by_server_and_by_database() {
    let end = |server, table| {
        let tables = json!([{"data_collection": table, "event_count": 1}]);
        kcat("k", &json!({"status": "END", "id": "7", "event_count": 1, "data_collections": tables}), &[SERVER, server])
    };
    let lines = [end("a", "one.dbo.t"), end("b", "one.dbo.t"), end("a", "two.dbo.t"), end("a", "one.dbo.u")];
    assert_eq!(dropped("", &lines.concat()), [4]);
}

#[test]
fn a_yugabyte_copy_is_known_from_another_poll_and_tablets_keep_their_own_twins() {
    let change = |(tablet, commit, poll): (&str, u32, u32)| {
        let source = json!({"connector": "yugabytedb", "lsn": format!("1:{poll}::0:0"), "tablet_id": tablet,
            "commit_time": commit, "record_time": commit});
        kcat(tablet, &json!({"after": {"n": 1}, "source": source, "op": "u"}), &[])
    };
    let sent = [("A", 1, 1), ("A", 5, 2), ("B", 3, 2), ("A", 5, 2), ("A", 6, 2), ("A", 5, 3)];
    assert_eq!(dropped("", &sent.map(change).concat()), [6]);
}

#[test]
fn a_flattened_yugabyte_row_with_only_the_polls_lsn_has_no_position() {
    let row =
        |(n, poll)| kcat("k", &json!({"n": n, "__connector": "yugabytedb", "__lsn": format!("1:{poll}::0:0")}), &[]);
    assert_eq!(dropped("", &[(0, 1), (1, 5), (2, 7), (1, 5)].map(row).concat()), [0; 0]);
}

#[test]
fn without_a_source_time_a_transaction_id_tells_a_reset_log_from_the_old_one() {
    let row = |(lsn, id)| kcat("k", &json!({"n": 1, "__lsn": lsn, "__txId": id}), &[]);
    assert_eq!(dropped("", &[(1, 1), (5, 2), (7, 3), (5, 2), (7, 3), (5, 9)].map(row).concat()), [4, 5]);
}

/// Sends three changes, and then a copy of the second. `¤` is the position, and `§` differs in the copy.
fn with_a_copy(value: &str, headers: &[&str]) -> String {
    let line = |(position, clock)| {
        let filled = |text: &str| text.replace('¤', position).replace('§', clock);
        let headers: Vec<_> = headers.iter().map(|it| filled(it)).collect();
        format!("{}\n", json!({"partition": 0, "key": "\"k\"", "payload": filled(value), "headers": headers}))
    };
    [("1", "1"), ("2", "1"), ("3", "1"), ("2", "9")].map(line).concat()
}

#[test]
fn an_ignored_place_may_differ_in_a_copy_of_any_form() {
    let source = r#""source":{"connector":"postgresql","lsn":¤},"op":"c""#;
    let cloud = r#""specversion":"1.0","iodebeziumop":"c","iodebeziumconnector":"postgresql","iodebeziumlsn":"¤""#;
    let outbox = [SERVER, "s", "id", "b79a006b-3735-4be0-ab3e-6f77e3e25bd¤"];
    let cases: [(&str, String, &[&str]); 13] = [
        ("/sent", format!(r#"{{"after":{{}},{source},"sent":§}}"#), &[]),
        ("/after/seen", format!(r#"{{"after":{{"seen":§,"n":1}},{source}}}"#), &[]),
        ("/after/tags/1", format!(r#"{{"after":{{"tags":[1,§]}},{source}}}"#), &[]),
        ("/after/seen", format!(r#"{{"after":"{{\"n\": 1, \"seen\": §}}",{source}}}"#), &[]),
        ("/source/ts_ms", r#"{"source":{"connector":"postgresql","lsn":¤,"ts_ms":§},"op":"c"}"#.into(), &[]),
        ("/after/seen", format!(r#"{{"schema":{{}},"payload":{{"after":{{"seen":§}},{source}}}}}"#), &[]),
        ("/payload/after/seen", format!(r#"{{"schema":{{}},"payload":{{"after":{{"seen":§}},{source}}}}}"#), &[]),
        ("/seen", r#"{"seen":§,"n":1,"__lsn":¤}"#.into(), &[]),
        ("header:__source_node", r#"{"n":1,"__lsn":¤}"#.into(), &["__source_node", "§"]),
        (
            "/data/after/seen",
            format!(r#"{{{cloud},"data":{{"schema":{{}},"payload":{{"after":{{"seen":§}}}}}}}}"#),
            &[],
        ),
        ("/ts_ms", r#"{"status":"END","id":"¤","event_count":1,"data_collections":[],"ts_ms":§}"#.into(), &[]),
        ("/sent", r#"{"n":1,"sent":§}"#.into(), &outbox),
        ("/sent --position /at", r#"{"at":¤,"sent":§}"#.into(), &[]),
    ];
    for (flags, value, headers) in cases {
        let text = with_a_copy(&value, headers);
        assert_eq!(dropped(&format!("--ignore {flags}"), &text), [4], "{value}");
        assert_eq!(
            dropped(&format!("--ignore /other {}", flags.split_once(' ').map_or("", |it| it.1)), &text),
            [0; 0],
            "{value}"
        );
    }
}

#[test]
fn an_ignored_member_may_be_absent_from_the_original() {
    let mut copy = insert(2);
    copy["after"]["seen"] = json!(9);
    let text = [insert(1), insert(2), insert(3), copy].map(|value| kcat("k", &value, &[])).concat();
    assert_eq!(dropped("--ignore /after/seen", &text), [4]);
}

#[test]
fn what_names_a_change_cannot_be_ignored() {
    let identity = Identity::new(vec!["/meta/at".parse().unwrap()], Some("header:id".parse().unwrap())).unwrap();
    let ignoring = |place: &str| identity.clone().ignoring(vec![place.parse().unwrap()]).is_ok();
    assert_eq!(
        ["/meta", "/meta/at", "header:id", "/meta/sent", "header:sent"].map(ignoring),
        [false, false, false, true, true]
    );
}
