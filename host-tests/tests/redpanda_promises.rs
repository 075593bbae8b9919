//! The transform on every JSON recording and on the model's streams, while the broker replays and restarts it.

use std::sync::LazyLock;

use floodmark::dedup::{self, Filter};
use floodmark::record::{Headers, Record};
use floodmark::store::MemoryStore;
use floodmark_host_tests::redpanda::{Schedule, Settings, Topics, Transform, floodmark};
use floodmark_simulator::recordings::{self, Recording};
use floodmark_simulator::{Stream, Workload};

static MODULE: LazyLock<Transform> = LazyLock::new(|| Transform::load(&floodmark().unwrap()).unwrap());

static RECORDINGS: LazyLock<Vec<(Recording, Topics)>> = LazyLock::new(|| {
    let recordings = ["captures", "reports", "forms"].into_iter().flat_map(recordings::of_directory);
    let with_topics = |recording: Recording| {
        let topics = Topics::of(recording.numbers().map(|number| recording.record(number)));
        (recording, topics)
    };
    recordings.map(with_topics).collect()
});

fn unset(_: &str, _: usize) -> Settings {
    Settings::default()
}

fn counted(_: &str, partitions: usize) -> Settings {
    Settings::default().var("FLOODMARK_PARTITIONS", &partitions.to_string())
}

/// Batches of one record to a hundred, with and without each kind of fault.
fn storm(seed: u64) -> Schedule {
    let mut random = fastrand::Rng::with_seed(seed);
    let max_batch_records = random.choice([1, 3, 16, 100]).unwrap();
    Schedule { seed, max_batch_records, replays: random.usize(..12), restarts: random.usize(..4) }
}

/// Returns what the program's filter passes. It is not shown the run ids by which it would name bare deletes.
fn passed_with_partitions(recording: &Recording) -> Vec<usize> {
    let mut filter = Filter::open(MemoryStore::default(), dedup::Settings::default()).unwrap();
    let record = |number| match recording.record(number) {
        record if recording.name == "pg-flat-default" => Record { headers: Headers::default(), ..record },
        record => record,
    };
    recording.numbers().filter(|&number| filter.judge(&record(number)).unwrap().passes()).collect()
}

/// Of two truncates on different partitions, the labels take the later line for the repeat, and either may be first.
fn lost(recording: &Recording, passed: &[usize]) -> Vec<usize> {
    let truncate = |number| {
        let record = Some(recording.record(number)).filter(|record| record.key.is_empty())?;
        let value = serde_json::from_slice::<serde_json::Value>(record.value).ok()?;
        (value["op"] == "t").then(|| value["source"].clone())
    };
    let has_stand_in = |lost| truncate(lost).is_some() && passed.iter().any(|&it| truncate(it) == truncate(lost));
    recording.lost(recording.numbers(), passed).into_iter().filter(|&number| !has_stand_in(number)).collect()
}

fn assert_recordings_are_safe(seeds: std::ops::Range<u64>) {
    for (number, (recording, topics)) in (0..).zip(RECORDINGS.iter()) {
        for seed in seeds.clone() {
            let (name, schedule) = (&recording.name, storm(1000 * number + seed));
            let passed = topics.run(&MODULE, if seed % 2 == 0 { unset } else { counted }, &schedule).unwrap();
            assert_eq!(lost(recording, &passed.committed), [0; 0], "{name} {schedule:?}");
            // Kafka keeps no order between this recording's truncates and its other partitions.
            for output in [&passed.committed, &passed.visible].into_iter().filter(|_| name != "pg-keyless") {
                assert_eq!(recording.harmed(recording.numbers(), output), [""; 0], "{name} {schedule:?}");
            }
        }
    }
}

fn assert_model_is_safe(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let stream: Stream = Workload::random(seed).stream();
        let settings_for = |name: &str, _| {
            let topic = stream.topics.iter().find(|topic| topic.name == name).unwrap();
            let settings = if seed % 2 == 0 { unset } else { counted }(name, topic.partitions as usize);
            let settings = settings.var("FLOODMARK_KEYS_NOT_UNIQUE", &stream.keys_not_unique.to_string());
            // A second topic commits by itself, so a replay can start before the first one's progress.
            let output_topics = ["output", "dropped"][..if seed % 3 == 0 { 2 } else { 1 }].iter().map(|&it| it.into());
            Settings { output_topics: output_topics.collect(), ..settings }
        };
        let topics = Topics::of(stream.records.iter().map(|record| record.as_record()));
        let passed = topics.run(&MODULE, settings_for, &storm(seed)).unwrap();
        assert_eq!(stream.check(&passed.committed), Ok(()), "seed {seed} {:?}", storm(seed));
        assert_eq!(stream.check(&passed.visible), Ok(()), "seed {seed} {:?}", storm(seed));
    }
}

#[test]
fn no_recording_loses_a_change_or_harms_a_sink() {
    assert_recordings_are_safe(0..4);
}

#[test]
fn no_stream_of_the_model_loses_a_change_or_harms_a_sink() {
    assert_model_is_safe(0..1000);
}

#[test]
#[ignore = "takes minutes"]
fn nor_do_they_under_many_more_seeds() {
    assert_model_is_safe(1000..30_000);
    assert_recordings_are_safe(4..24);
}

#[test]
fn without_restarts_it_passes_few_more_keyed_repeats_than_the_program() {
    // The transform does not use GTIDs.
    for (recording, topics) in RECORDINGS.iter().filter(|(recording, _)| recording.name != "mysql-failover") {
        let keyed = |passed: &[usize]| {
            recording.repeats_among(passed).into_iter().filter(|&it| !recording.record(it).key.is_empty()).count()
        };
        let by_program = keyed(&passed_with_partitions(recording));
        let schedules = [(16, 0), (16, 10), (1, 0), (500, 3)].map(|(max_batch_records, replays)| Schedule {
            max_batch_records,
            replays,
            ..Schedule::calm(1)
        });
        let by_module = schedules.map(|schedule| keyed(&topics.run(&MODULE, unset, &schedule).unwrap().committed));
        let (name, repeats) = (&recording.name, recording.repeats.len());
        println!("{name}: of {repeats} repeats, the program passes {by_program} and the transform {by_module:?}");
        for (schedule, passed) in schedules.iter().zip(by_module) {
            let most = by_program + repeats * extra_percent(name, repeats, schedule) / 100;
            assert!(passed <= most, "{name} {schedule:?}");
        }
    }
}

/// Returns how many of a recording's repeats may pass because batches name no partition. `docs/redpanda.md` says why.
fn extra_percent(name: &str, repeats: usize, schedule: &Schedule) -> usize {
    let is_blurred = schedule.max_batch_records == 1 || schedule.replays > 3;
    match name {
        // These replay one long position, whose end no batch has shown.
        "mongodb-midway" if is_blurred => 60,
        "mongodb-midway" => 8,
        "mysql-midway" | "pg-midway" if is_blurred => 15,
        // A batch of one record shows no partition moving, which in a short case from a report costs every repeat.
        _ if schedule.max_batch_records == 1 && repeats < 20 => 100,
        _ if schedule.max_batch_records == 1 => 17,
        // Nothing ends the doubt of a read without a position but a new change to its key.
        "pg-snapshots" => 8,
        // One of five: its shard has moved on only between another shard's records.
        "vitess-shards-replay-in-another-order" => 20,
        _ => 5,
    }
}

#[test]
fn told_of_one_partition_it_drops_repeats_without_a_key_too() {
    let (recording, topics) = RECORDINGS.iter().find(|(recording, _)| recording.name == "pg-bulk").unwrap();
    recording.assert_exact(&topics.run(&MODULE, counted, &Schedule::calm(1)).unwrap().committed);
}
