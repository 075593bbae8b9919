//! The outbox router, and streams whose user names the position or an event id.

use std::collections::BTreeMap;

use floodmark::change::Identity;
use floodmark::dedup::{Error, Filter, Notice, Reason, Settings, unpartitioned};
use floodmark::record::{Headers, Record};
use floodmark::store::MemoryStore;

const CONTEXT: (&str, &str) = ("__debezium.context.connectorLogicalName", "shop");
const UUID: &str = "b79a006b-3735-4be0-ab3e-6f77e3e25bdd";

#[derive(Debug, Clone, PartialEq)]
struct Sent {
    key: String,
    value: String,
    headers: Vec<u8>,
}

fn sent(key: &str, value: &str, headers: &[(&str, &str)]) -> Sent {
    let mut packed = Vec::new();
    headers.iter().for_each(|(name, value)| Headers::append(&mut packed, name.as_bytes(), value.as_bytes()));
    Sent { key: key.into(), value: value.into(), headers: packed }
}

fn by(position: &[&str], event_id: Option<&str>) -> Settings {
    let mut settings = Settings::default();
    let position = position.iter().map(|part| part.parse().unwrap()).collect();
    (settings.identity, settings.window) =
        (Identity::new(position, event_id.map(|id| id.parse().unwrap())).unwrap(), 500);
    settings
}

/// Returns the numbers that pass: through a filter that is opened anew now and then, and through Redpanda's.
fn passed_by_each(settings: &Settings, stream: &[Sent]) -> [Vec<usize>; 2] {
    let mut filter = Filter::open(MemoryStore::default(), settings.clone()).unwrap();
    let (mut by_key, mut passed) = (unpartitioned::Filter::new(settings).unwrap(), [Vec::new(), Vec::new()]);
    for (number, Sent { key, value, headers }) in stream.iter().enumerate() {
        let (offset, key, value, headers) = (number as i64, key.as_bytes(), value.as_bytes(), Headers(headers));
        let record = Record { partition: Some(0), offset: Some(offset), key, value, headers, ..Record::default() };
        by_key.begin_batch(offset..=offset);
        passed[0].extend(filter.judge(&record).unwrap().passes().then_some(number));
        passed[1].extend(by_key.judge(&record).passes().then_some(number));
        if number % 7 == 0 {
            filter.commit(None).unwrap();
            filter.rollback();
        }
    }
    passed
}

#[track_caller]
fn passed(settings: &Settings, stream: &[Sent]) -> Vec<usize> {
    let [with_partitions, without] = passed_by_each(settings, stream);
    assert_eq!(with_partitions, without);
    without
}

fn routed(event: usize, key: usize, run: usize) -> Sent {
    let (id, run) = (format!("{:.28}{event:08}", UUID), run.to_string());
    sent(
        &format!("\"k{key}\""),
        &format!("{{\"n\":{event}}}"),
        &[CONTEXT, ("__debezium.context.runId", &run), ("id", &id)],
    )
}

#[test]
fn outbox_events_that_say_the_same_are_told_apart_by_their_ids() {
    let other = UUID.replace('b', "c");
    for value in ["{}", "plain text", ""] {
        let stream = [UUID, &other, UUID, &other].map(|id| sent("\"7\"", value, &[CONTEXT, ("id", id)]));
        assert_eq!(passed(&by(&[], None), &stream), [0, 1], "{value}");
    }
}

#[test]
fn an_id_header_that_is_not_shown_to_be_the_routers_proves_nothing() {
    let own = format!(r#""id":"{UUID}","#);
    let cases = [
        ("\"7\"", "", vec![("id", UUID)]),
        ("\"7\"", "", vec![CONTEXT, ("id", "12")]),
        (r#"{"id":7}"#, "", vec![CONTEXT, ("id", UUID)]),
        (UUID, "", vec![CONTEXT, ("id", UUID)]),
        ("\"7\"", &own, vec![CONTEXT, ("id", UUID)]),
    ];
    for (key, column, headers) in cases {
        let flips = [true, false, true].map(|on| sent(key, &format!("{{{column}\"on\":{on}}}"), &headers));
        assert_eq!(passed(&by(&[], None), &flips), [0, 1, 2], "{key} {headers:?}");
    }
}

/// Each run starts at or before where the last one stopped, and the last one ends the log.
fn runs(random: &mut fastrand::Rng, events: usize) -> Vec<Sent> {
    let keys: Vec<_> = (0..events).map(|_| random.usize(..4)).collect();
    let (mut stream, mut next) = (Vec::new(), 0);
    for run in (0..random.usize(1..6)).rev() {
        let start = random.usize(..=next);
        next = if run == 0 { events } else { random.usize(start..=events) };
        stream.extend((start..next).map(|event| routed(event, keys[event], run)));
    }
    stream
}

#[test]
fn outbox_replays_lose_nothing_and_harm_no_sink_wherever_the_filter_joins_and_however_small_its_window() {
    let table =
        |records: Vec<&Sent>| records.iter().map(|it| (it.key.clone(), it.value.clone())).collect::<BTreeMap<_, _>>();
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let whole = runs(&mut random, 20);
        let (stream, mut settings) = (&whole[random.usize(..whole.len())..], by(&[], None));
        settings.window = random.choice([2, 5, 12, 500]).unwrap();
        for passed in passed_by_each(&settings, stream) {
            let output: Vec<_> = passed.iter().map(|&number| &stream[number]).collect();
            assert!(stream.iter().all(|it| output.iter().any(|out| out.value == it.value)), "seed {seed}");
            assert_eq!(table(output), table(stream.iter().collect()), "seed {seed}");
        }
    }
}

#[test]
fn outbox_repeats_are_all_dropped_across_a_clean_restart_and_crash_upon_crash() {
    let runs = [0..3, 3..8, 4..6, 5..10, 5..12];
    let stream: Vec<_> =
        (0..).zip(runs).flat_map(|(run, events)| events.map(move |it| routed(it, it % 2, run))).collect();
    let [passed, _] = passed_by_each(&by(&[], None), &stream);
    assert_eq!(passed.len(), 12);
}

#[test]
fn a_named_position_drops_a_repeat_and_keeps_a_late_change() {
    let sends =
        [("a", 1), ("b", 3), ("c", 2), ("b", 4), ("c", 5), ("b", 3), ("c", 2)].map(|(key, n)| (key, n.to_string()));
    let stream = |value: &str| sends.each_ref().map(|(key, n)| sent(key, &value.replace('#', n), &[("seq", n)]));
    let cases = [
        (&["/meta/seq"][..], r##"{"meta":{"seq":#}}"##),
        (&["/at/0", "/at/1"], r##"{"at":[#,"#"]}"##),
        (&["/time"], r##"{"time":"2026-01-01T00:00:00.00#+02:00"}"##),
        (&["header:seq"], "not JSON"),
    ];
    for (position, value) in cases {
        assert_eq!(passed(&by(position, None), &stream(value)), [0, 1, 2, 3, 4], "{value}");
    }
}

#[test]
fn at_a_named_position_a_change_is_its_id_or_its_envelope_without_clocks_or_else_its_whole_value() {
    let value = |(at, row, clock)| format!(r#"{{"at":{at},"id":{row},"after":{{"v":{row}}},"ts_ms":{clock}"#);
    let stream = |end: &str| [(5, 1, 1), (5, 2, 1), (6, 3, 1), (5, 1, 9)].map(|it| sent("k", &(value(it) + end), &[]));
    assert_eq!(passed(&by(&["/at"], None), &stream("}")), [0, 1, 2, 3]);
    assert_eq!(passed(&by(&["/at"], Some("/id")), &stream("}")), [0, 1, 2]);
    assert_eq!(passed(&by(&["/at"], None), &stream(r#","op":"u","source":{"connector":"new"}}"#)), [0, 1, 2]);
}

#[test]
fn a_named_id_counts_with_its_key_and_a_tombstone_is_not_its_deletes_repeat() {
    let stream =
        [("a", "1"), ("b", "1"), ("a", ""), ("a", "2"), ("a", "")].map(|(key, value)| sent(key, value, &[("e", "7")]));
    assert_eq!(passed(&by(&[], Some("header:e")), &stream), [0, 1, 2]);
}

#[test]
fn a_record_that_lacks_what_is_named_passes() {
    for value in ["{}", r#"{"id":null}"#, r#"{"id":""}"#, r#"{"id":1,"#, "7", ""] {
        for settings in [by(&[], Some("/id")), by(&["/id"], None)] {
            assert_eq!(passed(&settings, &[sent("k", value, &[]), sent("k", value, &[])]), [0, 1], "{value}");
        }
    }
}

#[test]
fn an_event_that_was_dropped_is_dropped_again_when_the_broker_replays_it() {
    let mut settings = by(&[], Some("/id"));
    settings.delivery = floodmark::dedup::Delivery::Replayed;
    let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
    let event = |offset| Record { offset: Some(offset), key: b"k", value: br#"{"id":7}"#, ..Record::default() };
    assert_eq!([0, 1, 0, 1].map(|offset| filter.judge(&event(offset)).unwrap().passes()), [true, false, true, false]);
}

fn opened(store: MemoryStore, settings: Settings) -> Filter<MemoryStore> {
    Filter::open(store, settings).unwrap()
}

fn at(position: u32) -> String {
    format!(r#"{{"n":{position},"m":{position},"source":{{"connector":"postgresql","lsn":{position}}},"op":"u"}}"#)
}

fn judge(filter: &mut Filter<MemoryStore>, position: u32) -> Result<Reason, Error> {
    Ok(filter.judge(&Record { key: b"1", value: at(position).as_bytes(), ..Record::default() })?.reason)
}

fn written_with(settings: Settings) -> MemoryStore {
    let mut filter = opened(MemoryStore::default(), settings);
    (1..=3).for_each(|position| assert_eq!(judge(&mut filter, position), Ok(Reason::New)));
    filter.commit(None).unwrap();
    filter.into_store()
}

#[test]
fn a_state_refuses_another_position_or_event_id_and_stays_as_it_was() {
    let store = written_with(by(&["/n"], None));
    for (other, named) in [
        (by(&[], None), "neither position nor event-id"),
        (by(&["/m"], None), r#"position "/m""#),
        (by(&["/n"], Some("/m")), r#"position "/n" and event-id "/m""#),
    ] {
        let mut filter = opened(store.clone(), other);
        for _ in 0..2 {
            let Err(Error::Conflict(message)) = judge(&mut filter, 4) else { panic!("{named} was taken") };
            assert!(message.contains(&format!(r#"written with position "/n", and proves nothing with {named};"#)));
        }
        filter.commit(None).unwrap();
        assert_eq!(filter.into_store(), store);
    }
    assert_eq!(judge(&mut opened(store, by(&["/n"], None)), 2), Ok(Reason::Repeat));
}

#[test]
fn a_change_to_what_is_ignored_is_told_once_and_puts_known_changes_in_doubt() {
    let ignoring = |places: &[&str]| {
        let mut settings = by(&[], None);
        settings.identity = settings.identity.ignoring(places.iter().map(|it| it.parse().unwrap()).collect()).unwrap();
        settings
    };
    let store = written_with(ignoring(&["/x", "/y"]));
    let mut reordered = opened(store.clone(), ignoring(&["/y", "/x"]));
    assert_eq!((judge(&mut reordered, 2), reordered.take_notices()), (Ok(Reason::Repeat), vec![]));

    let mut changed = opened(store, ignoring(&["/x"]));
    assert_eq!(judge(&mut changed, 2), Ok(Reason::InDoubt));
    assert_eq!(changed.take_notices(), [Notice::IgnoreChanged("/x, /y".into())]);
    changed.commit(None).unwrap();
    changed.rollback();
    assert_eq!((judge(&mut changed, 4), changed.take_notices()), (Ok(Reason::New), vec![]));
}

#[test]
fn an_event_without_a_key_has_no_twin_on_another_partition() {
    let stream = [1, 2, 1].map(|id| sent("", &format!(r#"{{"id":{id}}}"#), &[]));
    assert_eq!(passed_by_each(&by(&[], Some("/id")), &stream)[0], [0, 1]);
}

#[test]
fn two_servers_can_use_one_event_id() {
    let stream = ["shop", "depot"].map(|server| sent("k", "{}", &[("id", UUID), (CONTEXT.0, server)]));
    assert_eq!(passed_by_each(&by(&[], None), &stream), [[0, 1], [0, 1]]);
}
