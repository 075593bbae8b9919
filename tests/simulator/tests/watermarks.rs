//! `suppress --by` on every recording. The order of commits comes from log positions and labels, never from times.

use std::collections::BTreeMap;

use floodmark::watermarks::{Change, Partition, Reader, decide};
use floodmark_simulator::recordings::{self, Recording};
use serde_json::Value;

/// Where a record lies among the commits, as far as that is known.
#[derive(Debug, Clone)]
struct Commit<'a> {
    in_log: Option<String>,
    in_partition: Option<(&'a str, Option<u32>, usize)>,
}

impl<'a> Commit<'a> {
    fn of(recording: &'a Recording, number: usize) -> Self {
        let record = recording.record(number);
        let source = source(record.value);
        let in_log = match source["connector"].as_str() {
            _ if recording.name == "mysql-rewind" => None,
            Some("postgresql") => source["sequence"]
                .as_str()
                .and_then(|pair| Some(format!("{:0>20}", serde_json::from_str::<Value>(pair).ok()?[0].as_str()?))),
            Some("mysql" | "mariadb") => {
                Some(format!("{:>40}{:>20}", source["file"].to_string(), source["pos"].to_string()))
            }
            Some("sqlserver") => source["commit_lsn"].as_str().map(Into::into),
            _ => None,
        };
        let is_in_order = record.partition.is_some() && !record.key.is_empty() && !recording.repeats.contains(&number);
        Self { in_log, in_partition: is_in_order.then_some((record.topic, record.partition, number)) }
    }

    fn is_after(&self, other: &Self) -> bool {
        let in_log = self.in_log.as_ref().zip(other.in_log.as_ref()).is_some_and(|(own, other)| own > other);
        let in_partition = self.in_partition.zip(other.in_partition);
        in_log || in_partition.is_some_and(|(own, other)| (own.0, own.1) == (other.0, other.1) && own.2 > other.2)
    }
}

fn source(value: &[u8]) -> Value {
    let mut value: Value = serde_json::from_slice(value).unwrap_or_default();
    if value.get("schema").is_some() { value["payload"]["source"].take() } else { value["source"].take() }
}

/// Returns how many partitions were suppressed, and the records that were suppressed by an earlier commit.
fn suppress(
    recording: &Recording,
    columns: &[&str],
    time: fn(Option<i64>, &[u8]) -> Option<i64>,
) -> (usize, Vec<usize>) {
    let mut reader = Reader::new(columns.iter().map(|&name| name.into()).collect());
    let (mut marks, mut setters) = (BTreeMap::<Partition, i64>::new(), BTreeMap::new());
    let (mut suppressed, mut wrongly) = (0, Vec::new());
    for number in recording.numbers() {
        let reading = reader.read(&recording.record(number));
        let Some(source_ts) = time(reading.source_ts, recording.record(number).value) else { continue };
        let survivors = decide(&mut marks, Change { source_ts, delta: reading.delta.clone() });
        let commit = Commit::of(recording, number);
        for partition in reading.delta.partitions() {
            if survivors.as_ref().is_some_and(|survivors| survivors.partitions().contains(partition)) {
                setters.insert(partition.clone(), commit.clone());
            } else {
                suppressed += 1;
                wrongly.extend(commit.is_after(&setters[partition]).then_some(number));
            }
        }
    }
    (suppressed, wrongly)
}

#[test]
fn no_change_is_suppressed_by_one_that_committed_before_it() {
    let mut total = 0;
    for recording in recordings::all() {
        // No column at all makes one partition, in which every change meets every other.
        for columns in [&["region"][..], &["id"], &[]] {
            let (suppressed, wrongly) = suppress(&recording, columns, |commit_time, _| commit_time);
            assert_eq!(wrongly, [0usize; 0], "{} by {columns:?}", recording.name);
            total += suppressed;
        }
    }
    assert!(total > 10_000, "only {total} were suppressed");
}

#[test]
fn going_by_any_source_time_would_suppress_later_commits() {
    for name in ["captures/mysql-compressed-clock", "reports/mysql-late-commit-older-time"] {
        let (_, wrongly) = suppress(&recordings::named(name), &[], |_, value| source(value)["ts_ms"].as_i64());
        assert!(!wrongly.is_empty(), "{name}");
    }
}
