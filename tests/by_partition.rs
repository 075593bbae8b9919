//! The memory that goes by partition, in what the cases of `tests/rules/` cannot say.

use floodmark::change::{Decoded, Operation, Position};
use floodmark::dedup::{Filter, Notice, Reason, Settings, Sink};
use floodmark::limits::{MAX_SOURCES, MAX_SOURCES_PER_PARTITION};
use floodmark::record::{Headers, Record};
use floodmark::store::{MemoryStore, Space, Store};

fn filter() -> Filter<MemoryStore> {
    Filter::open(MemoryStore::default(), Settings::default()).unwrap()
}

fn passes(filter: &mut Filter<MemoryStore>, offset: i64, key: &str) -> bool {
    let value = format!(r#"{{"source":{{"connector":"postgresql","lsn":{}}},"op":"u"}}"#, offset + 1);
    let (key, value) = (key.as_bytes(), value.as_bytes());
    let record = Record { partition: Some(0), offset: Some(offset), key, value, ..Record::default() };
    filter.judge(&record).unwrap().passes()
}

#[test]
fn nothing_stays_owed_for_the_gaps_that_compaction_leaves() {
    let mut filter = filter();
    let mut read = |records: &[(i64, &str)]| Vec::from_iter(records.iter().map(|it| passes(&mut filter, it.0, it.1)));
    read(&[(3, "a"), (5, "c")]);
    assert_eq!(read(&[(1, "a"), (3, "a"), (5, "c")]), [true, true, false]);
    assert_eq!(read(&[(0, "z"), (1, "a"), (3, "a")]), [true, false, false]);
}

#[test]
fn the_store_gets_a_page_for_each_256_offsets_within_the_depth() {
    let mut settings = Settings::default();
    settings.reread_depth = 512;
    let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
    assert!((0..=1024).all(|offset| passes(&mut filter, offset, "a")));
    filter.commit(None).unwrap();
    assert_eq!(filter.into_store().scan(&[Space::Ledger as u8], &[], 1000).unwrap().len(), 2);
}

#[test]
fn a_source_is_the_same_once_a_header_names_its_server() {
    let (mut filter, mut named) = (filter(), Vec::new());
    Headers::append(&mut named, b"__debezium.context.connectorLogicalName", b"shop");
    let reasons = [(1, &[][..]), (2, &[]), (1, &named), (2, &named)].map(|(lsn, headers)| {
        let value = format!(r#"{{"id":1,"__op":"u","__lsn":{lsn}}}"#);
        let record = Record { key: b"1", value: value.as_bytes(), headers: Headers(headers), ..Record::default() };
        filter.judge(&record).unwrap().reason
    });
    assert_eq!(reasons, [Reason::New, Reason::New, Reason::Repeat, Reason::Repeat]);
}

#[test]
fn an_unknown_connector_is_named_once() {
    let (mut filter, value) = (filter(), br#"{"source":{"connector":"other","name":"shop"},"op":"u"}"#);
    assert!((0..2).all(|_| filter.judge(&Record { value, ..Record::default() }).unwrap().passes()));
    assert_eq!(filter.take_notices(), [Notice::UnknownConnector("other".into())]);
}

#[test]
fn a_source_past_a_limit_passes_and_is_counted() {
    for (limit, partitions) in [(MAX_SOURCES_PER_PARTITION, 1), (MAX_SOURCES, 10_000)] {
        let mut filter = filter();
        let first_over_limit = (0..=limit).position(|number| {
            let (source, position) = (&number.to_string(), Position::in_commit_order(1, 0));
            let change = Decoded { source, position, operation: Operation::Write, content: b"" };
            let record = Record { partition: Some(number as u32 % partitions), ..Record::default() };
            filter.judge_decoded(&record, &change).unwrap().reason == Reason::OverLimit
        });
        assert_eq!(first_over_limit, Some(limit));
    }
}

#[test]
fn a_decoded_change_is_a_reread_by_its_content_and_not_by_its_headers() {
    let mut filter = filter();
    let reasons = [("a", ""), ("a", "header"), ("b", "")].map(|(content, headers)| {
        let (position, content) = (Position::in_commit_order(1, 0), content.as_bytes());
        let change = Decoded { source: "log", position, operation: Operation::Write, content };
        let record = Record { partition: Some(0), offset: Some(0), timestamp_ms: Some(1), ..Record::default() };
        filter.judge_decoded(&Record { headers: Headers(headers.as_bytes()), ..record }, &change).unwrap().reason
    });
    assert_eq!(reasons, [Reason::New, Reason::Repeat, Reason::New]);
}

#[test]
fn the_seed_keys_the_fingerprints_and_the_status_names_the_source() {
    let [one, other] = [1, 2].map(|seed| {
        let mut settings = Settings::default();
        settings.seed = [seed, 0];
        let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
        assert!(passes(&mut filter, 0, "a"));
        filter.commit(None).unwrap();
        let mut store = filter.into_store();
        assert_eq!(floodmark::dedup::status(&mut store, "default").unwrap()[0].sources, ["postgresql"]);
        store.scan(&[Space::Window as u8], &[], 1).unwrap()
    });
    assert_ne!(one, other);
}

#[test]
fn an_unreadable_record_between_two_equal_changes_makes_them_twins_for_any_sink() {
    let delete = br#"{"source":{"connector":"mongodb","ts_ms":1,"ord":7},"op":"d"}"#;
    for (between, last) in [(&[][..], Reason::Repeat), (&[&b"?"[..]], Reason::Twin)] {
        let mut settings = Settings::default();
        settings.sink = Sink::Append;
        let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
        let mut judge = |value| filter.judge(&Record { key: br#"{"id":"1"}"#, value, ..Record::default() }).unwrap();
        [&delete[..]].iter().chain(between).for_each(|value| _ = judge(value));
        assert_eq!(judge(delete).reason, last);
    }
}

#[test]
fn many_partitions_keep_their_changes_over_small_commits_whatever_is_prepared_for() {
    const PARTITIONS: usize = 600;
    let value = |number| format!(r#"{{"source":{{"connector":"postgresql","lsn":{}}},"op":"u"}}"#, number + 1);
    let values = Vec::from_iter((0..40 * PARTITIONS).map(value));
    let records = Vec::from_iter(values.iter().enumerate().map(|(number, value)| {
        let partition = Some((number * 7 % PARTITIONS) as u32);
        Record { partition, key: value.as_bytes(), value: value.as_bytes(), ..Record::default() }
    }));
    let mut filter = filter();
    for expected in [Reason::New, Reason::Repeat] {
        for batch in records.chunks(2_500) {
            filter.prepare_for(batch);
            assert!(batch.iter().all(|record| filter.judge(record).unwrap().reason == expected));
            filter.commit(None).unwrap();
        }
        filter.rollback();
    }
}
