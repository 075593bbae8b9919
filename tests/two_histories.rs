//! Where a real change can still be dropped. In each case two histories put the very same records on the topic: in one
//! the last record is a copy, and in the other it is a real change. No filter can be right about both.

use floodmark::change::Identity;
use floodmark::dedup::{Filter, Settings};
use floodmark::record::Record;
use floodmark::store::MemoryStore;
use serde_json::{Value, json};

/// What a connector does. Each entry of its log is rendered as a key and a value, or is not sent at all.
#[derive(Clone, Copy)]
enum Step<E> {
    /// The database logs this entry, and the connector sends it.
    Log(E),
    /// The connector starts again, and sends the entry with this number once more.
    Resend(usize),
}
use Step::{Log, Resend};

type Sent = (String, Value);

fn topic<E: Copy>(history: &[Step<E>], render: &impl Fn(E) -> Option<Sent>) -> Vec<Sent> {
    let log: Vec<_> =
        history.iter().filter_map(|step| if let Log(entry) = step { Some(*entry) } else { None }).collect();
    let entry = |step: &Step<E>| match *step {
        Log(entry) => entry,
        Resend(number) => log[number],
    };
    history.iter().map(entry).filter_map(render).collect()
}

#[track_caller]
fn assert_alike<E: Copy>(identity: Identity, replay: &[Step<E>], real: &[Step<E>], render: impl Fn(E) -> Option<Sent>) {
    assert!(matches!(replay.last(), Some(Resend(_))) && real.iter().all(|step| matches!(step, Log(_))));
    let records = topic(replay, &render);
    assert_eq!(records, topic(real, &render));

    let mut settings = Settings::default();
    settings.identity = identity;
    let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
    let passes = |(key, value): &Sent| {
        let value = value.to_string();
        let record = Record { key: key.as_bytes(), value: value.as_bytes(), ..Record::default() };
        filter.judge(&record).unwrap().passes()
    };
    let passed: Vec<_> = records.iter().map(passes).collect();
    assert_eq!(passed.iter().position(|passes| !passes), Some(records.len() - 1));
}

fn mongodb(ord: u32, op: &str) -> Sent {
    let after = (op == "c").then_some(r#"{"_id": 1}"#);
    (
        r#"{"id":"1"}"#.into(),
        json!({"after": after, "source": {"connector": "mongodb", "ts_ms": 5000, "ord": ord}, "op": op}),
    )
}

#[test]
fn a_mongodb_transaction_inserts_a_document_twice_and_the_delete_between_is_skipped() {
    let replay = [Log((1, "c")), Log((2, "d")), Log((3, "c")), Resend(2)];
    let real = [Log((1, "c")), Log((2, "d")), Log((3, "c")), Log((3, "d")), Log((3, "c"))];
    assert_alike(Identity::default(), &replay, &real, |(ord, op)| (op != "d").then(|| mongodb(ord, op)));
}

#[test]
fn a_mongodb_transaction_deletes_two_documents_that_have_one_id_on_two_shards() {
    let replay = [Log(("shard a", 1, "c")), Log(("shard a", 2, "d")), Resend(1)];
    let real = [Log(("shard a", 1, "c")), Log(("shard a", 2, "d")), Log(("shard b", 2, "d"))];
    assert_alike(Identity::default(), &replay, &real, |(_shard, ord, op)| Some(mongodb(ord, op)));
}

/// A change from some log, of which its record shows only the position, in the same whole second.
fn mysql((_log, pos): (&str, u32)) -> Option<Sent> {
    let source = json!({"connector": "mysql", "file": "binlog.000001", "pos": pos, "ts_ms": 5000});
    Some((format!(r#"{{"id":{pos}}}"#), json!({"after": {"id": pos}, "source": source, "op": "c"})))
}

#[test]
fn a_log_is_reset_and_makes_the_same_change_at_the_same_position_and_time() {
    let before = [Log(("old", 100)), Log(("old", 200)), Log(("old", 300))];
    let (replay, real) = ([&before[..], &[Resend(1)]].concat(), [&before[..], &[Log(("new", 200))]].concat());
    assert_alike(Identity::default(), &replay, &real, mysql);
}

#[test]
fn two_servers_that_no_field_or_header_tells_apart_make_the_same_change() {
    let before = [Log(("server a", 100)), Log(("server a", 200)), Log(("server a", 300))];
    let (replay, real) = ([&before[..], &[Resend(1)]].concat(), [&before[..], &[Log(("server b", 200))]].concat());
    let flattened = |(_server, lsn): (&str, u32)| Some(("k".into(), json!({"n": 1, "__lsn": lsn})));
    assert_alike(Identity::default(), &replay, &real, flattened);
}

#[test]
fn a_marker_reuses_an_id_and_shows_no_other_time() {
    let replay = [Log(("old", 1)), Log(("old", 2)), Resend(0)];
    let real = [Log(("old", 1)), Log(("old", 2)), Log(("new", 1))];
    let begin = |(_log, id): (&str, u32)| {
        Some((id.to_string(), json!({"status": "BEGIN", "id": id, "event_count": null, "data_collections": null})))
    };
    assert_alike(Identity::default(), &replay, &real, begin);
}

#[test]
fn an_event_id_that_the_user_names_is_used_twice_for_one_key() {
    let replay = [Log(("first order", 7)), Log(("other order", 8)), Resend(0)];
    let real = [Log(("first order", 7)), Log(("other order", 8)), Log(("second order", 7))];
    let by_id = Identity::new(Vec::new(), Some("/id".parse().unwrap())).unwrap();
    assert_alike(by_id, &replay, &real, |(_order, id): (&str, u32)| Some(("k".into(), json!({"id": id}))));
}

#[test]
fn a_dump_without_partition_numbers_holds_identical_rows_without_a_key_from_two_partitions() {
    let first = [Log((0, 100)), Log((0, 200)), Log((0, 300))];
    let replay = [&first[..], &[Resend(1)]].concat();
    let real = [&first[..], &[Log((1, 200))]].concat();
    let keyless = |(_partition, lsn): (u32, u32)| {
        Some((String::new(), json!({"after": {"n": 1}, "source": {"connector": "postgresql", "lsn": lsn}, "op": "c"})))
    };
    assert_alike(Identity::default(), &replay, &real, keyless);
}

#[test]
fn a_reader_skips_a_twin_for_good_and_a_replay_begins_at_it() {
    let replay = [Log(("read", 100)), Log(("skipped", 200)), Log(("read", 300)), Resend(0)];
    let real = [Log(("read", 100)), Log(("skipped", 100)), Log(("read", 300)), Log(("the skipped one's copy", 100))];
    assert_alike(Identity::default(), &replay, &real, |entry| mysql(entry).filter(|_| entry.0 != "skipped"));
}
