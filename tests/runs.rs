//! What Debezium's run id proves about identical rows, and what it does not.

use floodmark::dedup::{Filter, Settings};
use floodmark::record::{Headers, Record};
use floodmark::store::MemoryStore;

/// Each record is a topic, a run and a position, and all say the same. Returns how many pass on the topic `twins`.
fn twins_passed(records: &[(&str, &str, u32)]) -> usize {
    let mut filter = Filter::open(MemoryStore::default(), Settings::default()).unwrap();
    let passes = |&&(topic, run, pos): &&(&str, &str, u32)| {
        let value = format!(r#"{{"after":{{}},"source":{{"connector":"mysql","file":"b.1","pos":{pos}}},"op":"c"}}"#);
        let mut headers = Vec::new();
        Headers::append(&mut headers, b"__debezium.context.runId", run.as_bytes());
        let record = Record {
            topic,
            partition: Some(0),
            value: value.as_bytes(),
            headers: Headers(&headers),
            ..Record::default()
        };
        let passes = filter.judge(&record).unwrap().passes();
        filter.commit(None).unwrap();
        filter.rollback();
        passes && topic == "twins"
    };
    records.iter().filter(passes).count()
}

const FIRST: (&str, &str, u32) = ("twins", "a", 5);
const SECOND: (&str, &str, u32) = ("twins", "b", 5);

#[test]
fn a_run_that_was_seen_below_a_position_counts_its_twins_afresh() {
    assert_eq!(twins_passed(&[FIRST, FIRST, ("other", "b", 4), SECOND, SECOND, SECOND]), 3);
}

#[test]
fn any_of_many_partitions_can_show_that_and_only_while_it_remembers_the_run() {
    let topics = Vec::from_iter((0..100).map(|number| format!("other-{number:03}")));
    let mut records = Vec::from_iter(topics.iter().map(|topic| (topic.as_str(), "a", 1)));
    records.extend([FIRST, FIRST, ("other-098", "b", 4), ("other-099", "b", 4)]);
    let later_runs = ["c", "d", "e", "f", "g", "h", "i", "j"];
    for (topic, passed) in [("other-098", 3), ("other-099", 5)] {
        records.extend(later_runs.map(|run| (topic, run, 6)));
        assert_eq!(twins_passed(&[&records[..], &[SECOND; 3]].concat()), passed);
    }
}

#[test]
fn a_run_that_may_have_resumed_inside_a_position_loses_no_twin() {
    for elsewhere in [("other", "a", 4), ("other", "b", 5), ("other", "b", 6)] {
        assert_eq!(twins_passed(&[FIRST, FIRST, elsewhere, SECOND, SECOND, SECOND]), 5, "{elsewhere:?}");
    }
}

#[test]
fn a_run_starts_its_count_only_once() {
    assert_eq!(twins_passed(&[FIRST, ("other", "b", 4), SECOND, SECOND, FIRST, SECOND]), 4);
}
