//! The answers of Venice and of activerecord-materialized, through the built component.

use std::fs;

use floodmark::watermarks::lines;
use floodmark_host::stores::MemoryStore;
use floodmark_host::view::{Change, Delta};
use floodmark_host::{Error, Instance};
use floodmark_host_tests::watched_store::{Calls, WatchedStore};
use floodmark_simulator::recordings::testdata;
use serde_json::Value;

fn start() -> Instance {
    Instance::new(MemoryStore::default()).unwrap()
}

fn vectors(name: &str) -> Vec<Value> {
    let text = fs::read_to_string(testdata(&format!("vectors/{name}.jsonl"))).unwrap();
    assert!(!text.is_empty());
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn delta(id: i64) -> Delta {
    Delta::Partitions(vec![vec![id.into()]])
}

#[test]
fn coordinates_have_venices_texts_and_fields() {
    let mut instance = start();
    let mut coordinates = instance.coordinates();
    for vector in vectors("coordinates") {
        let text = vector["text"].as_str().unwrap();
        assert_eq!(serde_json::from_str::<Value>(&coordinates.text_to_json(text).unwrap()).unwrap(), vector);
        assert_eq!(coordinates.json_to_text(&vector.to_string()).unwrap(), text);

        let decoded = coordinates.decode(text).unwrap();
        let parts = &decoded.coordinate;
        let made = coordinates.create(&parts.topic, parts.partition, &parts.position, parts.sequence_id).unwrap();
        assert_eq!(coordinates.encode(&made, decoded.version).unwrap(), text);
        assert_eq!(coordinates.display(&made).unwrap(), vector["display"]);
        assert_eq!(coordinates.store_name(&made.topic).unwrap(), vector["store"]);
    }
    for vector in vectors("coordinates-unusual") {
        let json = coordinates.text_to_json(vector["text"].as_str().unwrap()).unwrap();
        // Only a plug-in's class knows how it shows itself.
        let fields = serde_json::from_str::<serde_json::Map<_, _>>(&json).unwrap();
        fields.iter().filter(|(name, _)| *name != "display").for_each(|(name, value)| assert_eq!(*value, vector[name]));
    }
}

#[test]
fn coordinates_compare_as_in_venice_but_for_the_order_of_versions() {
    let mut instance = start();
    let mut coordinates = instance.coordinates();
    for (name, is_defective) in [("comparisons", false), ("comparisons-defective", true)] {
        for vector in vectors(name) {
            let [a, b] = ["a", "b"].map(|side| coordinates.decode(vector[side].as_str().unwrap()).unwrap().coordinate);
            let sign = if is_defective && a.topic != b.topic { -1 } else { 1 };
            let result = coordinates.compare(&a, &b).map_or(Value::from("error"), |order| (sign * order as i8).into());
            assert_eq!(result, vector["result"], "{vector}");
            if !is_defective {
                assert_eq!(coordinates.equal(&a, &b).unwrap(), vector["equal"], "{vector}");
                assert_eq!(coordinates.hash(&a) == coordinates.hash(&b), vector["equal"], "{vector}");
            }
        }
    }
}

#[test]
fn watermarks_give_the_originals_answers_in_one_read_and_at_most_one_write() {
    let files = fs::read_dir(testdata("vectors/watermarks")).unwrap().map(|file| file.unwrap().path());
    let vectors: Vec<_> = files.filter(|path| path.extension().unwrap() == "oldest").collect();
    assert!(!vectors.is_empty());
    for path in vectors {
        let read = |extension| fs::read_to_string(path.with_extension(extension)).unwrap();
        let store = WatchedStore::default();
        let mut instance = Instance::new(store.clone()).unwrap();
        let mut view = instance.view("totals");
        let mut answer = |line: &str| {
            let Change { source_ts, delta } = lines::parse(line.as_bytes()).unwrap();
            let survivors = view.suppress(source_ts, &delta).unwrap();
            let calls = store.take_calls();
            assert!(calls.reads == usize::from(!delta.partitions().is_empty()) && calls.writes <= 1, "{calls:?}");
            lines::print(source_ts, survivors.as_ref()) + "\n"
        };
        assert_eq!(read("in.jsonl").lines().map(&mut answer).collect::<String>(), read("out.jsonl"));
        let oldest = view.oldest().unwrap().map(|oldest| oldest.source_ts);
        assert_eq!(Value::from(oldest).to_string(), read("oldest").trim());
    }
}

#[test]
fn oldest_reads_two_keys_of_a_million_partitions() {
    let store = WatchedStore::default();
    let mut instance = Instance::new(store.clone()).unwrap();
    let mut view = instance.view("totals");
    for first in (0..1_000_000).step_by(10_000) {
        let changes = (first..first + 10_000).map(|id| Change { source_ts: 1_000_000 - id, delta: delta(id) });
        view.commit(&changes.collect::<Vec<_>>()).unwrap();
    }
    store.take_calls();
    assert_eq!(view.oldest().unwrap().unwrap().source_ts, 1);
    assert_eq!(store.take_calls(), Calls { reads: 2, keys_read: 2, writes: 0 });

    assert_eq!(view.forget(delta(999_999).partitions()), Ok(1));
    assert_eq!(view.oldest().unwrap().unwrap().source_ts, 2);
    assert_eq!(instance.views().unwrap()[0].partitions, 999_999);
}

#[test]
fn a_store_that_is_down_is_an_error_and_never_no_watermark() {
    let store = WatchedStore::default();
    let mut instance = Instance::new(store.clone()).unwrap();
    store.lock().is_down = true;
    assert!(matches!(instance.view("totals").suppress(1, &delta(1)), Err(Error::Store(_))));
    assert!(matches!(instance.view("totals").oldest(), Err(Error::Store(_))));
}
