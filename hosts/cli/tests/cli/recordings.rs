//! `dedup` on real streams, in every dump format.

use floodmark_simulator::recordings::{self, Recording};
use serde_json::{Value, json};

use crate::support::Place;

#[test]
fn every_recording_comes_out_exact_in_one_run_and_in_several() {
    let mut random = fastrand::Rng::with_seed(1);
    for recording in recordings::all() {
        let place = Place::new();
        let whole = place.run("dedup", &recording.text).ok();
        recording.assert_exact(&recording.numbers_of(&whole.stdout));

        let length = recording.numbers().end;
        let mut cuts: Vec<_> = (0..4).map(|_| random.usize(..length)).chain([0, length]).collect();
        cuts.sort_unstable();
        let run = |cut: &[usize]| place.run("dedup - --state s", recording.text_of(cut[0]..cut[1])).ok().stdout;
        assert!(cuts.windows(2).flat_map(run).eq(whole.stdout), "{}", recording.name);
    }
}

#[test]
fn a_window_of_20_loses_nothing_and_harms_no_sink() {
    for recording in recordings::all() {
        let passed = recording.numbers_of(&Place::new().run("dedup --window 20", &recording.text).ok().stdout);
        assert_eq!(recording.lost(recording.numbers(), &passed), [0usize; 0], "{}", recording.name);
        assert!(recording.name == "pg-keyless" || recording.harmed(recording.numbers(), &passed).is_empty());
    }
}

#[test]
fn full_is_exact_past_its_window_without_a_state_and_in_a_dry_run() {
    let (place, recording) = (Place::new(), recordings::named("captures/mysql-gtid"));
    let run = place.run("dedup --strategy full --window 50", &recording.text).ok();
    recording.assert_exact(&recording.numbers_of(&run.stdout));
    place.run("dedup --strategy full --window 50 --state s", recording.text_of(0..10)).ok();
    let run = place.run("dedup --strategy full --window 50 --state s --dry-run", &recording.text).ok();
    run.says(&format!("{} dropped", recording.repeats.len() + 10));
}

/// Prints a record as `rpk topic consume` does.
fn as_rpk(recording: &Recording, number: usize, is_pretty: bool) -> String {
    let (record, text) = (recording.record(number), String::from_utf8_lossy);
    let headers: Value =
        record.headers.iter().map(|(key, value)| json!({"key": text(key), "value": text(value)})).collect();
    let mut object = json!({"topic": record.topic, "key": text(record.key), "value": text(record.value), "headers": headers,
        "timestamp": record.timestamp_ms, "partition": record.partition, "offset": record.offset});
    object.as_object_mut().unwrap().retain(|_, value| value != "");
    if is_pretty { format!("{object:#}\n") } else { format!("{object}\n") }
}

#[test]
fn rpks_output_comes_out_exact_pretty_or_not() {
    let recording = recordings::named("captures/pg-flat-headers");
    for is_pretty in [true, false] {
        let print = |number| as_rpk(&recording, number, is_pretty);
        let expected: String = recording.numbers().filter(|it| !recording.repeats.contains(it)).map(print).collect();
        assert!(Place::new().run("dedup", recording.numbers().map(print).collect::<String>()).ok().text() == expected);
    }
}

#[test]
fn the_summary_counts_records_and_warns_once_of_what_a_dump_lacks() {
    let run = Place::new().run("dedup", recordings::named("captures/pg-interleaved").text).ok();
    assert!(!run.says("4643 records in, 2763 passed, 1880 dropped").stderr.contains("warning"));
    let run = Place::new().run("dedup", recordings::named("captures/formats/pg-interleaved.console-values").text).ok();
    assert_eq!(run.says("no keys and no partition numbers").stderr.matches("warning").count(), 1);
}

#[test]
fn a_binlog_reset_raises_one_alarm() {
    let run = Place::new().run("dedup", recordings::named("captures/mysql-rewind").text).ok();
    assert_eq!(run.stderr.matches("have rewound").count(), 1, "{}", run.stderr);
}

#[test]
fn a_dry_run_passes_everything_stores_nothing_and_logs_each_drop_with_its_original() {
    let (place, recording) = (Place::new(), recordings::named("captures/mysql-gtid"));
    let run = place.run("dedup --dry-run --state s --dropped log", &recording.text).ok().says("1674 dropped");
    assert!(run.stdout == recording.text && !place.path("s").exists());

    let log: Vec<Value> = serde_json::Deserializer::from_slice(&place.read("log")).into_iter().flatten().collect();
    assert!(log.iter().map(|drop| drop["line"].as_u64().unwrap() as usize - 1).eq(recording.repeats.iter().copied()));
    for (drop, &number) in log.iter().zip(&recording.repeats) {
        assert_eq!(drop["reason"], "repeat");
        assert!(recording.text_of([number]).trim_ascii_end() == drop["record"].as_str().unwrap().as_bytes());
        let original =
            number - (drop["offset"].as_u64().unwrap() - drop["repeats"]["offset"].as_u64().unwrap()) as usize;
        // kcat interleaves the partitions, so the original lies at or before that line.
        let is_it = |&it: &usize| {
            let (it, copy) = (recording.record(it), recording.record(number));
            (it.topic, it.partition, it.key) == (copy.topic, copy.partition, copy.key)
                && json!(it.offset) == drop["repeats"]["offset"]
        };
        assert!((0..=original).rev().any(|it| is_it(&it)), "{drop}");
    }
}
