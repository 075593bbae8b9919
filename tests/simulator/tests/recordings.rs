//! The rules on every recording, without wasmtime. `host-tests/` runs them through the built files.

use std::ops::Range;
use std::sync::LazyLock;

use floodmark::dedup::{Filter, Notice, Reason, Settings, Sink, Strategy};
use floodmark::store::MemoryStore;
use floodmark_simulator::recordings::{self, Recording};

static RECORDINGS: LazyLock<Vec<Recording>> = LazyLock::new(|| recordings::all().chain(recordings::forms()).collect());

fn settings(strategy: Strategy, window: u32) -> Settings {
    let mut settings = Settings::default();
    (settings.strategy, settings.window) = (strategy, window);
    settings
}

/// Opens a filter anew for each of the `runs`, on one store.
fn passed(recording: &Recording, settings: &Settings, runs: impl IntoIterator<Item = Range<usize>>) -> Vec<usize> {
    let (mut store, mut passed) = (MemoryStore::default(), Vec::new());
    for run in runs {
        let mut filter = Filter::open(store, settings.clone()).unwrap();
        passed.extend(run.filter(|&number| filter.judge(&recording.record(number)).unwrap().passes()));
        filter.commit(None).unwrap();
        store = filter.into_store();
    }
    passed
}

fn assert_safe(recording: &Recording, settings: &Settings, input: Range<usize>) {
    let passed = passed(recording, settings, [input.clone()]);
    let case = format!("{} from {} with a window of {}", recording.name, input.start, settings.window);
    assert_eq!(recording.lost(input.clone(), &passed), [0usize; 0], "{case}");
    // Kafka keeps no order between this recording's truncates and its other partitions.
    if recording.name != "pg-keyless" {
        assert_eq!(recording.harmed(input, &passed), [""; 0], "{case}");
    }
}

#[test]
fn the_default_loses_nothing_and_drops_every_provable_repeat() {
    for recording in RECORDINGS.iter() {
        recording.assert_exact(&passed(recording, &Settings::default(), [recording.numbers()]));
    }
}

#[test]
fn told_of_one_partition_it_drops_every_repeat_of_a_keyless_copy() {
    let (recording, mut settings) = (recordings::named("captures/pg-bulk"), Settings::default());
    settings.partitions = Some(1);
    assert_eq!(recording.repeats_among(&passed(&recording, &settings, [recording.numbers()])), [0usize; 0]);
}

/// Returns the reason of each repeat that passes.
fn reasons_of_repeats(recording: &Recording, settings: Settings) -> Vec<Reason> {
    let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
    let reasons =
        Vec::from_iter(recording.numbers().map(|number| filter.judge(&recording.record(number)).unwrap().reason));
    let passed = Vec::from_iter(recording.numbers().filter(|&number| reasons[number].passes()));
    assert_eq!(recording.lost(recording.numbers(), &passed), [0usize; 0], "{}", recording.name);
    recording.repeats_among(&passed).into_iter().map(|number| reasons[number]).collect()
}

#[test]
fn so_many_hard_repeats_are_left_for_each_kind_of_sink_and_none_is_called_new() {
    let found = [
        "captures/pg-flat-default",
        "captures/keyless-on-3-partitions",
        "captures/pg-keyless",
        "repeats/mysql-upgrade-changes-source-time",
        "repeats/mysql-pos-wraps-past-4gb",
        "repeats/yugabyte-new-slot-reuses-lsns",
        "repeats/sqlserver-two-connectors-at-once",
    ]
    .map(|name| {
        [Sink::Keyed, Sink::Append].map(|sink| {
            let mut settings = Settings::default();
            settings.sink = sink;
            let reasons = reasons_of_repeats(&recordings::named(name), settings);
            assert!(!reasons.contains(&Reason::New), "{name}");
            reasons.len()
        })
    });
    assert_eq!(found, [[2, 2], [2, 2], [159, 0], [0, 0], [3, 0], [2, 0], [3, 3]]);
}

#[test]
fn a_snapshot_that_starts_again_gets_a_notice_and_its_rows_are_not_new() {
    let (recording, mut filter) = (
        recordings::named("captures/pg-snapshots"),
        Filter::open(MemoryStore::default(), Settings::default()).unwrap(),
    );
    for number in recording.numbers() {
        let reason = filter.judge(&recording.record(number)).unwrap().reason;
        assert!(reason == Reason::Snapshot || !recording.either.contains(&number), "{number}: {reason:?}");
    }
    assert!(matches!(filter.take_notices()[..], [Notice::SnapshotAgain(_)]));
}

/// Says whether each record has an offset that the filter can go by.
fn has_offsets(recording: &Recording) -> bool {
    recording.numbers().map(|number| recording.record(number)).all(|it| it.partition.is_some() && it.offset >= Some(0))
}

#[test]
fn a_reread_from_any_offset_adds_nothing_however_small_the_window() {
    let mut random = fastrand::Rng::with_seed(3);
    for recording in RECORDINGS.iter().filter(|recording| has_offsets(recording)) {
        for settings in [10, 100_000].map(|window| settings(Strategy::Window, window)) {
            let (length, mut end) = (recording.numbers().end, 0);
            let mut next_run = |is_last| {
                let start = if random.bool() { 0 } else { random.usize(..=end) };
                let stop = if is_last { length } else { random.usize(start..=length) };
                end = end.max(stop);
                start..stop
            };
            let runs: Vec<_> = [false, false, false, true, true].map(&mut next_run).into();
            let once = passed(recording, &settings, [recording.numbers()]);
            assert!(passed(recording, &settings, runs.clone()) == once, "{} {runs:?}", recording.name);
        }
    }
}

#[test]
fn a_reread_from_before_the_join_or_without_offsets_leaves_a_sink_with_the_inputs_table() {
    let mut random = fastrand::Rng::with_seed(4);
    for recording in RECORDINGS.iter().filter(|recording| recording.name != "pg-keyless") {
        for window in [20, 100_000, 100_000] {
            let length = recording.numbers().end;
            let starts = [(); 3].map(|()| random.usize(..length));
            let passed = passed(recording, &settings(Strategy::Window, window), starts.map(|start| start..length));
            let (input, mut sorted) = (starts.into_iter().min().unwrap()..length, passed.clone());
            sorted.sort_unstable();
            assert_eq!(recording.harmed(input.clone(), &passed), [""; 0], "{} {starts:?}", recording.name);
            // Without offsets, a copy that came first stands in for its original, which the labels do not allow for.
            if has_offsets(recording) {
                assert_eq!(recording.lost(input, &sorted), [0usize; 0], "{} {starts:?}", recording.name);
            }
        }
    }
}

#[test]
fn full_is_as_exact_with_a_window_that_holds_only_the_longest_visit() {
    for recording in RECORDINGS.iter().filter(|recording| !recording.needs_window()) {
        recording.assert_exact(&passed(recording, &settings(Strategy::Full, 700), [recording.numbers()]));
    }
}

#[test]
fn several_runs_on_one_state_give_what_one_run_gives() {
    let mut random = fastrand::Rng::with_seed(1);
    let all_settings =
        [(Strategy::Window, 10_000), (Strategy::Window, 20), (Strategy::Full, 50), (Strategy::Ordered, 500)];
    for recording in RECORDINGS.iter() {
        for settings in all_settings.map(|(strategy, window)| settings(strategy, window)) {
            let length = recording.numbers().end;
            let mut cuts: Vec<_> = (0..30).map(|_| random.usize(..length)).chain([0, length]).collect();
            cuts.sort_unstable();
            let in_parts = passed(recording, &settings, cuts.windows(2).map(|cut| cut[0]..cut[1]));
            assert!(in_parts == passed(recording, &settings, [recording.numbers()]), "{} {settings:?}", recording.name);
        }
    }
}

#[test]
fn joining_late_or_a_small_window_loses_nothing_and_harms_no_sink() {
    let mut random = fastrand::Rng::with_seed(2);
    for recording in RECORDINGS.iter() {
        let length = recording.numbers().end;
        for window in [1, 20, 100, 300] {
            assert_safe(recording, &settings(Strategy::Window, window), 0..length);
        }
        for _ in 0..12 {
            assert_safe(recording, &Settings::default(), random.usize(..length)..length);
        }
    }
}

#[test]
#[ignore = "takes minutes: make test-joins"]
fn joining_at_every_line_loses_nothing_and_harms_no_sink() {
    for recording in RECORDINGS.iter() {
        let length = recording.numbers().end;
        (0..length).for_each(|start| assert_safe(recording, &Settings::default(), start..length));
    }
}

#[test]
fn the_checks_catch_a_filter_that_loses_and_one_that_drops_nothing() {
    let recording = recordings::named("captures/pg-flat-fields");
    let ordered = passed(&recording, &settings(Strategy::Ordered, 1000), [recording.numbers()]);
    assert!(!recording.lost(recording.numbers(), &ordered).is_empty());
    assert!(!recording.harmed(recording.numbers(), &ordered).is_empty());
    let everything: Vec<_> = recording.numbers().collect();
    assert_eq!(recording.repeats_among(&everything).len(), 723);
}
