//! `wit/dedup.wit`, through the built component in wasmtime.

use floodmark_host::dedup::{Decoded, Operation, Original, Position, Reason, Settings, Strategy, TimeRange};
use floodmark_host::stores::{MemoryStore, Store};
use floodmark_host::{Component, Error, Filter, Instance, Record, WASM};
use floodmark_host_tests::watched_store::WatchedStore;
use floodmark_simulator::recordings;

fn settings(strategy: Strategy) -> Settings {
    let mut settings = Settings::default();
    settings.strategy = strategy;
    settings
}

fn open(strategy: Strategy) -> Filter {
    Filter::open(MemoryStore::default(), settings(strategy)).unwrap()
}

/// Judges an insert at each position, delivered at `timestamp_ms`, and returns those that pass.
fn passed_at(filter: &mut Filter, timestamp_ms: Option<i64>, positions: &[u64]) -> Result<Vec<u64>, Error> {
    let value =
        |lsn| format!(r#"{{"after":{{"id":{lsn}}},"source":{{"connector":"postgresql","lsn":{lsn}}},"op":"c"}}"#);
    let parts: Vec<_> = positions.iter().map(|lsn| (lsn.to_string(), value(lsn))).collect();
    let records = parts.iter().map(|(key, value)| Record {
        topic: "orders",
        partition: Some(0),
        timestamp_ms,
        key: key.as_bytes(),
        value: value.as_bytes(),
        ..Record::default()
    });
    let verdicts = filter.judge(&records.collect::<Vec<_>>())?;
    Ok(positions.iter().zip(verdicts).filter(|(_, verdict)| verdict.passes()).map(|(&lsn, _)| lsn).collect())
}

fn passed(filter: &mut Filter, positions: &[u64]) -> Vec<u64> {
    passed_at(filter, None, positions).unwrap()
}

#[test]
fn the_component_imports_a_store_and_nothing_else() {
    let engine = wasmtime::Engine::default();
    let component = wasmtime::component::Component::new(&engine, WASM).unwrap().component_type();
    let mut imports: Vec<_> = component.imports(&engine).map(|(name, _)| name).collect();
    imports.sort_unstable();
    assert_eq!(imports, ["floodmark:cdc/store@0.1.0", "floodmark:cdc/types@0.1.0"]);
}

#[test]
fn every_recording_comes_out_exact_as_a_packed_batch_and_as_lines() {
    for recording in recordings::all() {
        let verdicts = open(Strategy::Window).judge_batch(&recording.dump.batch).unwrap();
        let passed: Vec<_> = recording.numbers().filter(|&number| verdicts[number].passes()).collect();
        recording.assert_exact(&passed);
        let sifted = open(Strategy::Window).sift(str::from_utf8(&recording.text).unwrap()).unwrap();
        assert!(sifted.as_bytes() == recording.text_of(passed), "{}", recording.name);
    }
}

#[test]
fn each_strategy_drops_what_it_says() {
    for (strategy, expected) in [
        (Strategy::Window, &[1, 3, 2, 4][..]),
        (Strategy::Full, &[1, 3, 2, 4]),
        (Strategy::Ordered, &[1, 3, 4]),
        (Strategy::None, &[1, 3, 2, 3, 4, 3, 4]),
    ] {
        assert_eq!(passed(&mut open(strategy), &[1, 3, 2, 3, 4, 3, 4]), expected, "{strategy:?}");
    }
}

#[test]
fn full_in_range_is_full_from_start_to_end_and_ordered_outside() {
    let strategy = Strategy::FullInRange(TimeRange::new(100, 200, Some(50)).unwrap());
    for (timestamp_ms, is_inside) in
        [(Some(99), false), (Some(100), true), (Some(200), true), (Some(201), false), (None, true)]
    {
        let passed = passed_at(&mut open(strategy), timestamp_ms, &[1, 3, 2, 1]).unwrap();
        assert_eq!(passed, if is_inside { &[1, 3, 2][..] } else { &[1, 3] }, "{timestamp_ms:?}");
    }
}

#[test]
fn full_in_range_remembers_from_the_start_of_its_pad() {
    let mut filter = open(Strategy::FullInRange(TimeRange::new(100, 200, Some(50)).unwrap()));
    passed_at(&mut filter, Some(49), &[1]).unwrap();
    passed_at(&mut filter, Some(50), &[2, 3]).unwrap();
    assert_eq!(passed_at(&mut filter, Some(150), &[1, 2, 3]).unwrap(), [1]);
}

#[test]
fn only_the_history_remembers_what_has_left_the_window() {
    for (strategy, history, expected) in
        [(Strategy::Window, 0, &[2][..]), (Strategy::Window, 9, &[]), (Strategy::Full, 9, &[])]
    {
        let mut settings = settings(strategy);
        (settings.window, settings.history) = (2, Some(history));
        let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
        passed(&mut filter, &[1, 2, 3, 4]);
        filter.commit(None).unwrap();
        assert_eq!((passed(&mut filter, &[2]).as_slice(), filter.stats().unwrap().remembered), (expected, 2));
    }
}

#[test]
fn nothing_reaches_the_store_before_the_commit_and_then_in_one_write() {
    let store = WatchedStore::default();
    let mut filter = Filter::open(store.clone(), Settings::default()).unwrap();
    passed(&mut filter, &(1..5_000).collect::<Vec<_>>());
    assert_eq!(store.take_calls().writes, 0);
    filter.commit(Some(b"place")).unwrap();
    assert_eq!(store.take_calls().writes, 1);
    assert!(store.lock().pairs.scan(b"", b"", 100).unwrap().len() < 10, "a window is stored in chunks");
    assert_eq!(filter.instance().bookmark("default").unwrap().as_deref(), Some(&b"place"[..]));
}

#[test]
fn what_is_rolled_back_or_fails_to_commit_passes_again() {
    let store = WatchedStore::default();
    let mut filter = Filter::open(store.clone(), Settings::default()).unwrap();
    passed(&mut filter, &[1, 5]);
    filter.commit(None).unwrap();
    passed(&mut filter, &[2]);
    filter.rollback().unwrap();
    assert_eq!(passed(&mut filter, &[1, 2]), [2]);

    store.lock().is_down = true;
    assert_eq!(filter.commit(None), Err(Error::Store("the store is down".into())));
    assert!(matches!(passed_at(&mut filter, None, &[1]), Err(Error::Store(_))));
    store.lock().is_down = false;
    assert_eq!(passed(&mut filter, &[1, 2]), [2]);
}

#[test]
fn a_damaged_value_is_named_and_never_read_as_empty() {
    let mut filter = open(Strategy::Window);
    passed(&mut filter, &[1]);
    filter.commit(None).unwrap();
    let mut store = filter.into_store();
    let (key, mut value) = store.scan(b"w", b"", 1).unwrap().remove(0);
    value[9] ^= 1;
    store.write(vec![(key, Some(value))]).unwrap();
    let Err(Error::State(message)) = Filter::open(store, Settings::default()) else { panic!("it opened") };
    assert!(message.contains(r#"w/"default"/"orders"/0"#), "{message}");
}

#[test]
fn bare_positions_are_judged_like_records() {
    let changes = [(1, 10), (3, 11), (2, 12), (3, 13)].map(|(address, offset)| {
        let position = Position { address, ..Position::default() };
        let record = Record { partition: Some(4), offset: Some(offset), ..Record::default() };
        (record, Decoded { source: "log", position, operation: Operation::Write, content: b"" })
    });
    let verdicts = open(Strategy::Window).judge_decoded(&changes).unwrap();
    assert_eq!(
        verdicts.iter().map(|it| it.reason).collect::<Vec<_>>(),
        [Reason::New, Reason::New, Reason::New, Reason::Repeat]
    );
    assert_eq!(verdicts[3].original, Some(Original { partition: Some(4), offset: Some(11) }));
}

#[test]
fn the_limit_on_memory_is_an_error_that_names_it() {
    let start = || Instance::with(&Component::builtin().unwrap(), MemoryStore::default(), 8 << 20).unwrap();
    let Err(Error::Invalid(message)) = Filter::open_in(start(), Settings::default()) else { panic!("it opened") };
    assert!(message.contains("a window of 1000000 changes does not fit"), "{message}");

    let mut filter = Filter::open_in(start(), settings(Strategy::None)).unwrap();
    let long = Record { value: &vec![b'x'; 9 << 20], ..Record::default() };
    assert_eq!(filter.judge(&[long]), Err(Error::OutOfMemory { limit_bytes: 8 << 20 }));
}

#[test]
fn named_settings_reach_the_component_and_a_wrong_one_is_invalid() {
    let mut ignoring = Settings::default();
    ignoring.identity = ignoring.identity.ignoring(vec!["/after/a,b".parse().unwrap()]).unwrap();
    let change =
        |seen| format!(r#"{{"after":{{"a,b":{seen}}},"source":{{"connector":"postgresql","lsn":5}},"op":"c"}}"#);
    let between = r#"{"source":{"connector":"postgresql","lsn":6},"op":"c"}"#.into();
    let values = [change(1), between, change(2)];
    let records = values.each_ref().map(|value| Record { key: b"1", value: value.as_bytes(), ..Record::default() });
    for (settings, passes) in [(Settings::default(), true), (ignoring, false)] {
        let verdicts = Filter::open(MemoryStore::default(), settings).unwrap().judge(&records).unwrap();
        assert_eq!(verdicts[2].passes(), passes);
    }

    let mut wrong = Settings::default();
    wrong.partitions = Some(0);
    assert!(matches!(Filter::open(MemoryStore::default(), wrong), Err(Error::Invalid(_))));
}
