//! The transform's settings, memory, second topic, log and suppression, each on a few records.

use std::sync::LazyLock;

use floodmark_host_tests::redpanda::load::insert;
use floodmark_host_tests::redpanda::{
    Level, Payload, Record, Schedule, Settings, Topics, Transform, Vm, floodmark, run, steady_batches,
};
use floodmark_simulator::recordings;

static MODULE: LazyLock<Transform> = LazyLock::new(|| Transform::load(&floodmark().unwrap()).unwrap());

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

fn with(variables: &[(&str, &str)]) -> Settings {
    variables.iter().fold(Settings::default(), |settings, (name, value)| settings.var(name, value))
}

fn start(settings: &Settings) -> Vm {
    Vm::start(&MODULE, settings).unwrap()
}

fn keyed(key: impl ToString, value: impl AsRef<[u8]>) -> Payload {
    Payload::new(Some(key.to_string().as_bytes()), Some(value.as_ref()), &[])
}

/// An insert of a row of its own.
fn change(lsn: u64) -> Payload {
    keyed(lsn, insert(lsn, "null"))
}

/// A change that gives only its position and what it writes.
fn bare(key: &str, lsn: u64, after: u64) -> Payload {
    keyed(key, format!(r#"{{"after":{after},"source":{{"connector":"postgresql","lsn":{lsn}}},"op":"u"}}"#))
}

fn batch(first_offset: i64, payloads: impl IntoIterator<Item = Payload>) -> Vec<Record> {
    (first_offset..).zip(payloads).map(|(offset, payload)| Record { offset, timestamp_ms: offset, payload }).collect()
}

/// Returns the offsets that reach the first topic.
fn passed(vm: &mut Vm, first_offset: i64, payloads: impl IntoIterator<Item = Payload>) -> Vec<i64> {
    let written = vm.transform(&batch(first_offset, payloads)).unwrap();
    written.iter().filter(|written| written.topic == 0).map(|written| written.input_offset).collect()
}

fn warnings(vm: &Vm) -> Vec<&str> {
    vm.logs().iter().filter(|line| line.level == Level::Warn).map(|line| line.text.as_str()).collect()
}

mod verdicts {
    use super::*;

    #[test]
    fn the_brokers_replay_passes_again_and_the_sources_does_not() {
        let (mut vm, records) = (start(&with(&[])), [1, 3, 2, 3, 2, 4].map(change));
        for _ in 0..3 {
            assert_eq!(passed(&mut vm, 0, records.clone()), [0, 1, 2, 5]);
        }
    }

    #[test]
    fn a_replay_cut_into_other_batches_keeps_a_twin() {
        let records = [bare("a", 5, 1), bare("a", 5, 2), bare("a", 5, 1), bare("b", 6, 1)];
        let mut vm = start(&with(&[]));
        assert_eq!(passed(&mut vm, 0, records.clone()), [0, 1, 2, 3]);
        assert_eq!(passed(&mut vm, 2, records[2..].to_vec()), [2, 3]);
    }

    #[test]
    fn another_partitions_batch_does_not_end_a_visit() {
        let mut vm = start(&with(&[]));
        assert_eq!(passed(&mut vm, 0, [bare("a", 5, 1), bare("a", 5, 2)]), [0, 1]);
        assert_eq!(passed(&mut vm, 0, [bare("b", 6, 1), bare("b", 7, 1)]), [0, 1]);
        assert_eq!(passed(&mut vm, 2, [bare("a", 5, 1)]), [2]);
    }

    #[test]
    fn after_a_gap_in_the_offsets_nothing_from_before_is_proof() {
        // At offset 3 another leader passed a copy of the first change, so the sink needs the second again.
        for (offset, expected) in [(3, vec![]), (4, vec![4])] {
            let mut vm = start(&with(&[]));
            passed(&mut vm, 0, [bare("a", 1, 1), bare("a", 2, 2), bare("b", 3, 1)]);
            assert_eq!(passed(&mut vm, offset, [bare("a", 2, 2)]), expected);
        }
    }

    #[test]
    fn rows_without_a_key_pass_unless_there_is_one_partition() {
        let records = [1, 2, 1, 2].map(|lsn| bare("", lsn, 0));
        assert_eq!(passed(&mut start(&with(&[])), 0, records.clone()), [0, 1, 2, 3]);
        assert_eq!(passed(&mut start(&with(&[("FLOODMARK_PARTITIONS", "1")])), 0, records), [0, 1]);
    }

    #[test]
    fn only_a_mongodb_key_cannot_say_the_same_thing_twice() {
        assert_eq!(passed(&mut start(&with(&[])), 0, [1, 1].map(change)), [0, 1]);
        let insert = r#"{"after":"{\"_id\":1}","source":{"connector":"mongodb","ts_ms":1,"ord":1},"op":"c"}"#;
        let twice = || [(); 2].map(|()| keyed(r#"{"id":"1"}"#, insert));
        assert_eq!(passed(&mut start(&with(&[])), 0, twice()), [0]);
        assert_eq!(passed(&mut start(&with(&[("FLOODMARK_KEYS_NOT_UNIQUE", "true")])), 0, twice()), [0, 1]);
    }

    #[test]
    fn an_ignored_member_may_differ_in_a_copy() {
        let records = || [(1, 1), (2, 2), (1, 3)].map(|(lsn, after)| bare("a", lsn, after));
        assert_eq!(passed(&mut start(&with(&[])), 0, records()), [0, 1, 2]);
        assert_eq!(passed(&mut start(&with(&[("FLOODMARK_IGNORE", "/other, /after")])), 0, records()), [0, 1]);
    }

    #[test]
    fn ordered_trusts_its_mark_only_on_one_partition_and_never_in_a_replay() {
        let (ordered, records) = (("FLOODMARK_STRATEGY", "ordered"), [1, 3, 2, 4].map(change));
        let mut vm = start(&with(&[ordered]));
        assert_eq!(passed(&mut vm, 0, records.clone()), [0, 1, 2, 3]);
        assert!(warnings(&vm)[0].contains("FLOODMARK_PARTITIONS=1"));
        let mut vm = start(&with(&[ordered, ("FLOODMARK_PARTITIONS", "1")]));
        assert_eq!(passed(&mut vm, 0, records.clone()), [0, 1, 3]);
        assert_eq!(passed(&mut vm, 0, records), [0, 1, 2, 3]);
    }

    #[test]
    fn full_in_range_keeps_a_late_change_only_inside_its_range() {
        let mut vm = start(&with(&[
            ("FLOODMARK_STRATEGY", "full-in-range"),
            ("FLOODMARK_START", "1970-01-01"),
            ("FLOODMARK_END", "1970-01-01T00:00:00.002Z"),
            ("FLOODMARK_PARTITIONS", "1"),
        ]));
        assert_eq!(passed(&mut vm, 0, [1, 3, 2, 5, 4].map(change)), [0, 1, 2, 3]);
    }

    #[test]
    fn none_and_a_dry_run_pass_everything() {
        for variable in [("FLOODMARK_STRATEGY", "none"), ("FLOODMARK_DRY_RUN", "true")] {
            assert_eq!(passed(&mut start(&with(&[variable])), 0, [1, 2, 1].map(change)), [0, 1, 2]);
        }
    }

    #[test]
    fn a_second_topic_gets_what_is_dropped_with_its_reason() {
        let settings = Settings { output_topics: vec!["clean".into(), "dropped".into()], ..with(&[]) };
        // With 63 headers, their count grows by a byte.
        for headers in [0, 63].map(|count| vec![(&b"h"[..], None); count]) {
            let payload = |headers: &[_]| Payload::new(Some(b"1"), Some(insert(1, "0").as_bytes()), headers);
            let written =
                start(&settings).transform(&batch(0, [payload(&headers), change(2), payload(&headers)])).unwrap();
            let explained = payload(&[&headers[..], &[(&b"floodmark.reason"[..], Some(&b"repeat"[..]))]].concat());
            let written: Vec<_> = written.into_iter().map(|written| (written.topic, written.payload)).collect();
            assert_eq!(written, [(0, payload(&headers)), (0, change(2)), (1, explained)]);
        }
    }
}

mod settings {
    use super::*;

    fn refusal(settings: &Settings) -> String {
        Vm::start(&MODULE, settings).err().expect("it started").to_string()
    }

    #[test]
    fn a_wrong_or_unknown_setting_stops_it_and_is_named() {
        for (name, value) in [
            ("FLOODMARK_STRATEGI", "window"),
            ("FLOODMARK_WINDOW", "5"),
            ("FLOODMARK_STRATEGY", "fast"),
            ("FLOODMARK_STRATEGY", "full-in-range"),
            ("FLOODMARK_START", "2026-03-01"),
            ("FLOODMARK_MEMORY", "1MiB"),
            ("FLOODMARK_MEMORY", "8MB"),
            ("FLOODMARK_MEMORY", "99999999999999999999GiB"),
            ("FLOODMARK_MEMORY", "4MiB"),
            ("FLOODMARK_PARTITIONS", "0"),
            ("FLOODMARK_DRY_RUN", "maybe"),
            ("FLOODMARK_SEED", " "),
            ("FLOODMARK_IGNORE", "after"),
            ("FLOODMARK_SUPPRESS_BY", "a,,b"),
        ] {
            let refusal = refusal(&with(&[(name, value)]));
            assert!(refusal.contains(name) && refusal.contains("exited"), "{refusal}");
        }
    }

    #[test]
    fn settings_that_contradict_each_other_stop_it() {
        let both = with(&[("FLOODMARK_SUPPRESS_BY", "a"), ("FLOODMARK_STRATEGY", "window")]);
        assert!(refusal(&both).contains("leave out FLOODMARK_STRATEGY"));
        assert!(refusal(&with(&[("FLOODMARK_SEED", "a"), ("floodmark_seed", "b")])).contains("given twice"));
        let three = Settings { output_topics: ["a", "b", "c"].map(Into::into).into(), ..with(&[]) };
        assert!(refusal(&three).contains("third output topic"));
    }

    #[test]
    fn a_setting_as_people_type_it_is_understood() {
        for (name, value) in
            [("FLOODMARK_DRY_RUN", " True "), ("floodmark_dry_run", "\u{feff}1"), ("FLOODMARK_DRY-RUN", "\"yes\"")]
        {
            assert_eq!(
                passed(&mut start(&with(&[(name, value), ("OTHER", "x")])), 0, [1, 2, 1].map(change)),
                [0, 1, 2]
            );
        }
    }
}

mod memory {
    use super::*;

    /// Returns how many of `changes` pass when they come a second time.
    fn repeats_passed(vm: &mut Vm, changes: u64) -> usize {
        assert_eq!(passed(vm, 0, (1..=changes).map(change)).len() as u64, changes);
        passed(vm, changes as i64, (1..=changes).map(change)).len()
    }

    fn large(lsn: u64, bytes: usize) -> Payload {
        keyed(lsn, insert(lsn, &format!("\"{}\"", "x".repeat(bytes))))
    }

    #[test]
    fn the_default_remembers_20_000_changes_beside_a_record_of_256_kib() {
        let mut vm = start(&with(&[]));
        let records = || (1..20_000).map(change).chain([large(20_000, 256 * KIB)]);
        assert_eq!(passed(&mut vm, 0, records()).len(), 20_000);
        assert_eq!(passed(&mut vm, 20_000, records()), [0; 0]);
        assert_eq!((warnings(&vm), vm.usage().peak_memory_bytes), (vec![], 2 * MIB));
    }

    #[test]
    fn more_memory_gives_a_longer_window() {
        assert!(repeats_passed(&mut start(&with(&[])), 90_000) > 0);
        let settings = Settings { memory_limit_bytes: 8 * MIB, ..with(&[("FLOODMARK_MEMORY", "8 MiB")]) };
        assert_eq!(repeats_passed(&mut start(&settings), 90_000), 0);
    }

    #[test]
    fn a_long_stream_stays_within_2_mib_whatever_the_broker_would_give() {
        let mut vm = start(&Settings { memory_limit_bytes: 64 * MIB, ..with(&[]) });
        let written: usize = steady_batches(200_000).map(|batch| vm.transform(&batch).unwrap().len()).sum();
        assert_eq!((written, vm.usage().peak_memory_bytes), (180_000, 2 * MIB));
    }

    #[test]
    fn a_record_of_a_megabyte_borrows_the_windows_memory_and_gives_it_back() {
        let mut vm = start(&with(&[]));
        for (round, bytes) in (0..).zip([1500 * KIB, 300 * KIB, MIB, 700 * KIB, 1500 * KIB]) {
            assert_eq!(passed(&mut vm, 10 * round, [large(1, bytes)]), [10 * round]);
            assert_eq!(passed(&mut vm, 10 * round + 1, [2, 3, 2].map(change)), [10 * round + 1, 10 * round + 2]);
        }
        assert!(warnings(&vm)[0].contains("data_transforms_per_function_memory_limit"));
    }

    #[test]
    fn a_large_record_is_judged_if_the_broker_has_memory_to_spare() {
        let mut vm = start(&Settings { memory_limit_bytes: 8 * MIB, ..with(&[]) });
        assert_eq!(passed(&mut vm, 0, [large(1, 3 * MIB), change(2), large(1, 3 * MIB)]), [0, 1]);
    }

    #[test]
    fn a_dropped_record_that_its_header_makes_too_large_does_not_fail_the_transform() {
        let records = [batch(0, [large(1, 9_000), change(2), large(1, 9_000), change(2)])];
        let largest = records[0][0].payload.as_bytes().len() + 70;
        let run_with = |told: usize| {
            let output_topics = vec!["output".into(), "dropped".into()];
            let settings = Settings {
                output_topics,
                max_batch_bytes: largest,
                ..with(&[("FLOODMARK_MAX_BATCH", &told.to_string())])
            };
            run(&MODULE, &settings, &records, &Schedule::calm(1))
        };
        assert!(format!("{:#}", run_with(MIB).unwrap_err()).contains("dropped refuses a batch"));
        let outcome = run_with(largest).unwrap();
        let offsets = |topic: usize| Vec::from_iter(outcome.outputs[topic][0].committed().map(|it| it.input_offset));
        assert_eq!((offsets(0), offsets(1)), (vec![0, 1], vec![3]));
        assert!(outcome.logs.iter().any(|line| line.text.contains("offset 2 is too large")));
    }

    #[test]
    fn only_a_broker_that_splits_batches_takes_output_past_a_topics_limit() {
        let records = [batch(0, (1..100).map(|lsn| large(lsn, 200 * KIB)))];
        let outcomes = [true, false].map(|splits_batches| {
            run(&MODULE, &Settings { splits_batches, ..with(&[]) }, &records, &Schedule::calm(1))
        });
        assert_eq!(outcomes.map(|outcome| outcome.is_ok()), [true, false]);
    }

    #[test]
    fn a_record_that_cannot_fit_is_not_skipped_and_the_log_names_the_limit() {
        let failure = start(&with(&[])).transform(&batch(0, [large(1, 2 * MIB)])).unwrap_err().to_string();
        assert!(failure.contains("raise the cluster's data_transforms_per_function_memory_limit"), "{failure}");
    }

    /// A record that makes the reader allocate as much as `bytes` can.
    fn awkward(random: &mut fastrand::Rng, unique: u64, bytes: usize) -> Payload {
        let members = |each: usize, name: &str| {
            let member = |n| format!(r#""{name}{n:x}":"{}","#, "v".repeat(each));
            (0..bytes / (each + name.len() + 10)).map(member).collect::<String>()
        };
        let source =
            |more: &str| format!(r#""source":{{{more}"connector":"postgresql","lsn":{unique},"ts_ms":1}},"op":"c""#);
        let value = match random.u8(..12) {
            0 => format!(r#"{{{}"__op":"c","__lsn":{unique}}}"#, members(random.choice([0, 50, 8000]).unwrap(), "")),
            1 => format!(r#"{{"{unique}":0,{}{}}}"#, r#""":0,"#.repeat(bytes / 5), source("")),
            2 => format!(r#"{{"schema":0,"payload":{{{}}}}}"#, source(&members(0, r"\n"))),
            3 => format!(r#"{{"{unique}{}":0,{}}}"#, r"\n".repeat(bytes / 2), source("")),
            4 => format!(r#"{{"{unique}":0,{}{}}}"#, " ".repeat(bytes), source("")),
            5 => insert(unique, &format!("{}{}", "[".repeat(bytes / 2), "]".repeat(bytes / 2))),
            6 => "[".repeat(bytes),
            7 => format!(r#"{{"after":{{{}"region":1}},{}}}"#, members(0, ""), source("")),
            8 => format!(r#"{{"source":{{"connector":"{unique}{}"}},"op":"c"}}"#, "é".repeat(bytes / 2)),
            9 => format!(
                r#"{{"after":{{"region":"{}"}},{}}}"#,
                "x".repeat(bytes),
                source(&format!(r#""name":"{unique}","#))
            ),
            10 => return Payload::new(Some(b"k"), None, &vec![(&b"__op"[..], Some(&b"d"[..])); bytes / 7]),
            _ => return keyed(unique, (0..bytes).map(|_| random.u8(..)).collect::<Vec<_>>()),
        };
        keyed(unique, value)
    }

    #[test]
    fn no_record_can_trap_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for settings in [with(&[]), with(&[("FLOODMARK_SUPPRESS_BY", "region")])] {
            let mut vm = start(&settings);
            for offset in 0..6000 {
                let most = random.choice([2300, 2300, 5 * KIB, 20 * KIB, 20 * KIB, 70 * KIB, 300 * KIB]).unwrap();
                let bytes = random.usize(most / 2..most);
                assert_eq!(passed(&mut vm, offset, [awkward(&mut random, offset as u64 + 1, bytes)]), [offset]);
            }
            let of_memory = warnings(&vm).into_iter().filter(|line| line.contains("FLOODMARK_MEMORY")).count();
            assert!((1..=13).contains(&of_memory), "{of_memory} warnings");
        }
    }
}

mod log {
    use super::*;

    #[test]
    fn it_sums_up_once_a_minute_of_the_records_time() {
        let mut vm = start(&with(&[("FLOODMARK_DRY_RUN", "true")]));
        steady_batches(70_000).for_each(|batch| assert_eq!(vm.transform(&batch).unwrap().len(), 100));
        let summary = "floodmark: 60001 records since the start, 6000 would be dropped: new=54001 repeat=6000\n";
        assert_eq!(vm.logs()[1..].iter().map(|line| &line.text).collect::<Vec<_>>(), [summary]);
    }

    #[test]
    fn a_rewind_raises_one_alarm_and_repeats_are_dropped_after_it() {
        let at = |pos: u64, time_ms: u64| {
            let source = format!(r#"{{"connector":"mysql","name":"shop","file":"b.1","pos":{pos},"ts_ms":{time_ms}}}"#);
            keyed(pos % 5, format!(r#"{{"source":{source},"op":"u"}}"#))
        };
        let mut vm = start(&with(&[]));
        let changes = (1..=500).map(|n| at(n, n)).chain((1..=200).map(|n| at(n, 1000 + n)));
        assert_eq!(passed(&mut vm, 0, changes).len(), 700);
        assert_eq!(passed(&mut vm, 700, (100..=200).map(|n| at(n, 1000 + n))), [0; 0]);
        assert!(matches!(warnings(&vm)[..], [alarm] if alarm.contains(r#""mysql/shop" have rewound"#)));
    }

    #[test]
    fn a_partition_that_lags_raises_no_alarm() {
        let mut vm = start(&with(&[]));
        passed(&mut vm, 0, (5000..6000).map(change));
        passed(&mut vm, 0, (1..5000).map(change));
        assert_eq!(warnings(&vm), [""; 0]);
    }
}

mod suppression {
    use std::collections::BTreeMap;

    use floodmark::watermarks::{Reader, decide};

    use super::*;

    fn in_region(lsn: u64, region: impl ToString) -> Payload {
        keyed(lsn, insert(lsn, "0").replace(r#""eu""#, &format!("{:?}", region.to_string())))
    }

    fn by_region() -> Settings {
        with(&[("FLOODMARK_SUPPRESS_BY", "region")])
    }

    #[test]
    fn an_older_change_is_dropped_but_not_one_that_has_passed() {
        let records = [(2, "eu"), (1, "eu"), (1, "us"), (2, "eu"), (3, "eu")].map(|(lsn, it)| in_region(lsn, it));
        let mut vm = start(&by_region());
        for _ in 0..2 {
            assert_eq!(passed(&mut vm, 0, records.clone()), [0, 2, 3, 4]);
        }
    }

    #[test]
    fn it_drops_what_the_unbounded_rule_drops() {
        let recording = recordings::named("captures/mysql-gtid");
        let records = || recording.numbers().map(|number| recording.record(number));
        let (mut reader, mut marks) = (Reader::new(vec!["id".into()]), BTreeMap::new());
        let mut survives = |record| reader.read(&record).change().is_none_or(|it| decide(&mut marks, it).is_some());
        let expected: Vec<_> = recording.numbers().filter(|&number| survives(recording.record(number))).collect();
        let as_one = Topics::of(records().map(|it| floodmark::record::Record { topic: "", partition: None, ..it }));
        let passed = as_one.run(&MODULE, |_, _| with(&[("FLOODMARK_SUPPRESS_BY", "id")]), &Schedule::calm(1)).unwrap();
        assert!(expected.len() < recording.numbers().len() - 100);
        assert_eq!(passed.committed, expected);
    }

    #[test]
    fn each_view_partitions_newest_change_comes_out_whatever_the_broker_does() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let changes = [(); 3].map(|()| [(); 100].map(|()| (random.u64(1..500), random.u8(..20))));
            let partitions = changes.map(|changes| batch(0, changes.map(|(lsn, region)| in_region(lsn, region))));
            let schedule = Schedule { replays: 10, restarts: 2, ..Schedule::calm(seed) };
            let outputs = run(&MODULE, &by_region(), &partitions, &schedule).unwrap().outputs.remove(0);
            let written = outputs
                .iter()
                .zip(&changes)
                .flat_map(|(output, changes)| output.committed().map(|written| changes[written.input_offset as usize]));
            let newest = |mut changes: Vec<(u64, u8)>| {
                changes.sort_unstable();
                changes.into_iter().map(|(lsn, region)| (region, lsn)).collect::<BTreeMap<_, _>>()
            };
            assert_eq!(newest(written.collect()), newest(changes.concat()), "seed {seed}");
        }
    }

    #[test]
    fn more_view_partitions_than_fit_cost_only_recomputes() {
        let mut vm = start(&by_region());
        assert_eq!(passed(&mut vm, 0, (1..=60_000).map(|n| in_region(10 + n, n))).len(), 60_000);
        assert_eq!(passed(&mut vm, 60_000, [in_region(1, 60_000), in_region(1, 1)]), [60_001]);
    }
}
