//! Checks the Redpanda host itself, with transforms whose behaviour is known.

use std::sync::LazyLock;

use fastrand::Rng;
use floodmark_host_tests::redpanda::{
    Level, Outcome, Payload, Record, Schedule, Settings, Transform, Vm, Written, guest, run,
};

static IDENTITY: LazyLock<Transform> = LazyLock::new(|| load("identity"));
static SEEN_SET: LazyLock<Transform> = LazyLock::new(|| load("seen_set"));
static ROUTER: LazyLock<Transform> = LazyLock::new(|| load("router"));
static PROBE: LazyLock<Transform> = LazyLock::new(|| load("probe"));

fn load(name: &str) -> Transform {
    Transform::load(&guest(name).unwrap()).unwrap()
}

/// Records at offsets 100, 102, 104, …: a compacted topic has gaps.
fn records(payloads: impl IntoIterator<Item = Payload>) -> Vec<Record> {
    let record = |(n, payload): (i64, _)| Record { offset: 100 + 2 * n, timestamp_ms: 5_000 + n, payload };
    (0..).zip(payloads).map(record).collect()
}

fn value(bytes: impl AsRef<[u8]>) -> Payload {
    Payload::new(None, Some(bytes.as_ref()), &[])
}

/// Three partitions of 200 records, all different.
fn distinct() -> Vec<Vec<Record>> {
    (0..3).map(|partition| records((0..200).map(|n| value(format!("{partition}/{n}"))))).collect()
}

fn stormy(seed: u64) -> Schedule {
    Schedule { replays: 8, restarts: 3, ..Schedule::calm(seed) }
}

fn committed_count(outcome: &Outcome) -> usize {
    outcome.outputs[0].iter().map(|partition| partition.committed().count()).sum()
}

fn visible_count(outcome: &Outcome) -> usize {
    outcome.outputs[0].iter().map(|partition| partition.visible().count()).sum()
}

fn copy(record: &Record, topic: usize) -> Written {
    Written { topic, input_offset: record.offset, payload: record.payload.clone() }
}

#[track_caller]
fn assert_fails<T>(result: anyhow::Result<T>, expected: &str) {
    let error = format!("{:#}", result.err().expect("it succeeded"));
    assert!(error.contains(expected), "{expected:?} is not in {error:?}");
}

mod delivery {
    use super::*;

    fn arbitrary_payload(rng: &mut Rng) -> Payload {
        let mut field = || {
            let len = rng.choice([None, Some(0), Some(1), Some(63), Some(64), Some(9_000)]).unwrap();
            len.map(|len| (0..len).map(|_| rng.u8(..)).collect::<Vec<_>>())
        };
        let (key, value, first, second) = (field(), field(), field(), field());
        let headers = [(&b"name"[..], first.as_deref()), (&b"name"[..], second.as_deref())];
        Payload::new(key.as_deref(), value.as_deref(), &headers[..rng.usize(..=2)])
    }

    #[test]
    fn a_payload_is_kafkas_encoding_of_key_value_and_headers() {
        let payload = Payload::new(None, Some(b"v"), &[(b"h", Some(b""))]);
        assert_eq!(payload.as_bytes(), b"\x01\x02v\x02\x02h\x00");
        assert_eq!((payload.key(), payload.value()), (None, Some(&b"v"[..])));
        assert_eq!(payload.headers(), [(&b"h"[..], Some(&b""[..]))]);
    }

    #[test]
    fn identity_comes_out_byte_for_byte_whatever_the_broker_does() {
        for seed in 0..20 {
            let rng = &mut Rng::with_seed(seed);
            let input = [60, 0, 1, 90].map(|len| records((0..len).map(|_| arbitrary_payload(rng))));
            let outcome = run(&IDENTITY, &Settings::default(), &input, &stormy(seed)).unwrap();
            assert_eq!(outcome.outputs[0].len(), input.len());
            for (input, output) in input.iter().zip(&outcome.outputs[0]) {
                assert!(output.committed().cloned().eq(input.iter().map(|record| copy(record, 0))), "seed {seed}");
            }
        }
    }

    #[test]
    fn only_some_uncommitted_output_is_written() {
        let outcome = run(&IDENTITY, &Settings::default(), &distinct(), &stormy(1)).unwrap();
        assert!(committed_count(&outcome) < visible_count(&outcome));
        assert!(visible_count(&outcome) < outcome.deliveries);
    }

    #[test]
    fn a_seed_fixes_the_whole_run() {
        let outputs = |seed| run(&IDENTITY, &Settings::default(), &distinct(), &stormy(seed)).unwrap().outputs;
        assert!(outputs(1) == outputs(1));
        assert!(outputs(1) != outputs(2));
    }

    #[test]
    fn a_seen_set_loses_nothing_while_the_broker_is_calm() {
        let outcome = run(&SEEN_SET, &Settings::default(), &distinct(), &Schedule::calm(1)).unwrap();
        assert_eq!((committed_count(&outcome), outcome.deliveries), (600, 600));
    }

    #[test]
    fn a_seen_set_loses_records_when_the_broker_replays() {
        for seed in 0..20 {
            let schedule = Schedule { replays: 5, ..Schedule::calm(seed) };
            let outcome = run(&SEEN_SET, &Settings::default(), &distinct(), &schedule).unwrap();
            assert!(visible_count(&outcome) < 600, "seed {seed}");
        }
    }

    #[test]
    fn a_restart_empties_the_modules_memory() {
        let input = [records((0..300).map(|_| value("same")))];
        let passes = |restarts, seed| {
            let schedule = Schedule { restarts, max_batch_records: 1, ..Schedule::calm(seed) };
            committed_count(&run(&SEEN_SET, &Settings::default(), &input, &schedule).unwrap())
        };
        assert_eq!(passes(0, 0), 1);
        // Each VM passes the value once, but one that dies young commits nothing.
        assert_eq!((0..10).map(|seed| passes(2, seed)).max(), Some(3));
    }

    #[test]
    fn the_batches_of_partitions_interleave() {
        let outcome = run(&PROBE, &Settings::default(), &[0; 2].map(|_| orders(&["offset"; 200])), &Schedule::calm(1));
        let offsets: Vec<i64> = outcome.unwrap().logs.iter().map(|line| line.text.parse().unwrap()).collect();
        assert!(offsets.windows(2).filter(|pair| pair[1] < pair[0]).count() > 1);
    }

    #[test]
    fn partitions_share_one_vm() {
        let same = records((0..200).map(|n| value(n.to_string())));
        let outcome = run(&SEEN_SET, &Settings::default(), &[same.clone(), same], &Schedule::calm(1)).unwrap();
        assert_eq!(committed_count(&outcome), 200);
    }

    #[test]
    fn each_output_topic_commits_its_own_records_once() {
        let topics = ["kept", "dropped"];
        let settings = Settings { output_topics: topics.map(String::from).into(), ..Settings::default() };
        let input = [records((0..300).map(|n| Payload::new(Some(topics[n % 2].as_bytes()), None, &[])))];
        for seed in 0..20 {
            let outcome = run(&ROUTER, &settings, &input, &stormy(seed)).unwrap();
            for topic in 0..2 {
                let expected = input[0].iter().skip(topic).step_by(2).map(|record| copy(record, topic));
                assert!(outcome.outputs[topic][0].committed().cloned().eq(expected), "seed {seed}");
            }
        }
    }

    #[test]
    fn a_write_to_an_undeclared_topic_fails_the_run_and_names_the_batch() {
        let input = [records([Payload::new(Some(b"elsewhere"), None, &[])])];
        let outcome = run(&ROUTER, &Settings::default(), &input, &Schedule::calm(9));
        assert_fails(outcome, "seed 9: the batch at offset 100 of partition 0");
    }
}

fn orders(orders: &[&str]) -> Vec<Record> {
    records(orders.iter().map(value))
}

/// The probe's answers to one batch of orders.
fn ask(settings: &Settings, batch: &[&str]) -> anyhow::Result<Vec<String>> {
    let mut vm = Vm::start(&PROBE, settings)?;
    vm.transform(&orders(batch))?;
    assert!(vm.logs().iter().all(|line| line.level == Level::Info));
    Ok(vm.logs().iter().map(|line| line.text.clone()).collect())
}

fn answers(batch: &[&str]) -> Vec<String> {
    ask(&Settings::default(), batch).unwrap()
}

mod imports {
    use super::*;

    #[test]
    fn the_raw_import_gives_each_records_offset() {
        assert_eq!(answers(&["offset", "offset"]), ["100", "102"]);
    }

    #[test]
    fn a_short_buffer_leaves_the_record_unread() {
        assert_eq!(answers(&["read-into 2", "read-into 64"]), ["-2", "-1"]);
    }

    #[test]
    fn a_write_must_be_exactly_one_payload() {
        assert_eq!(answers(&["write-zeros 2", "write-zeros 3", "write-zeros 4"]), ["-2", "3", "-2"]);
    }

    #[test]
    fn a_pointer_outside_memory_traps() {
        assert_fails(ask(&Settings::default(), &["write-at 4294967295"]), "outside the module's memory");
    }

    #[test]
    fn the_environment_holds_the_variables_and_the_topics() {
        let answer = ask(&Settings::default().var("A", "b=c"), &["environment"]).unwrap();
        assert_eq!(answer, ["A=b=c;REDPANDA_INPUT_TOPIC=input;REDPANDA_OUTPUT_TOPIC_0=output;"]);
    }

    #[test]
    fn the_wall_clock_is_the_current_records_timestamp() {
        assert_eq!(answers(&["clock 0", "clock 0"]), ["5000000000", "5001000000"]);
    }

    #[test]
    fn the_monotonic_clock_ticks_when_it_is_read() {
        assert_eq!(answers(&["clock 1", "offset", "clock 1"]), ["0", "102", "1000000"]);
    }

    #[test]
    fn random_bytes_are_constant() {
        assert_eq!(answers(&["random 3", "random 2"]), ["[9, 9, 9]", "[9, 9]"]);
    }

    #[test]
    fn file_functions_link_but_are_not_supported() {
        assert_eq!(answers(&["close 3"]), ["52"]);
    }

    #[test]
    fn a_module_that_exits_at_start_is_quoted() {
        assert_fails(Vm::start(&PROBE, &Settings::default().var("REFUSE", "1")), "code 2\n  log: REFUSE is set");
    }

    #[test]
    fn a_schema_comes_as_its_format_its_text_and_its_references() {
        let settings = Settings { schemas: Some([(7, "{}".to_owned())].into()), ..Settings::default() };
        assert_eq!(ask(&settings, &["schema 7", "schema 8"]).unwrap(), [r"\x00\x04{}\x00", "-2"]);
    }

    #[test]
    fn a_module_that_imports_the_registry_runs_without_one() {
        assert_eq!(answers(&["schema 7"]), ["-1"]);
    }
}

mod limits {
    use super::*;

    #[test]
    fn memory_grows_to_the_limit_and_no_further() {
        for (settings, limit) in
            [(Settings::default(), 2 << 20), (Settings { memory_limit_bytes: 3 << 20, ..Settings::default() }, 3 << 20)]
        {
            let mut vm = Vm::start(&PROBE, &settings).unwrap();
            assert!(vm.usage().peak_memory_bytes < limit);
            vm.transform(&orders(&["grow 1"; 64])).unwrap();
            assert_eq!((vm.usage().peak_memory_bytes, &*vm.logs()[63].text), (limit, "false"));
        }
    }

    #[test]
    fn a_module_that_begins_above_the_memory_limit_does_not_start() {
        let settings = Settings { memory_limit_bytes: 1 << 20, ..Settings::default() };
        assert_fails(Vm::start(&IDENTITY, &settings), "memory limits");
    }

    #[test]
    fn a_record_too_large_for_memory_stops_the_sdk() {
        let mut vm = Vm::start(&IDENTITY, &Settings::default()).unwrap();
        assert_fails(vm.transform(&records([value(vec![0; 1 << 20])])), "unreachable");
        assert_fails(vm.transform(&records([value("small")])), "the VM has stopped");
    }

    #[test]
    fn the_call_stack_has_64_kib() {
        // A frame takes 16 to 64 bytes, so wasmtime's usual 512 KiB would hold both.
        assert_eq!(answers(&["recurse 500"]), ["500"]);
        assert_fails(ask(&Settings::default(), &["recurse 5000"]), "call stack exhausted");
    }

    #[test]
    fn each_record_has_its_own_fuel() {
        let settings = Settings { runtime_limit_ms: 1, ..Settings::default() };
        assert_eq!(ask(&settings, &["spin 50000"; 40]).unwrap().len(), 40);
        assert_fails(ask(&settings, &["spin 2000000"]), "all fuel consumed");
    }

    #[test]
    fn the_fuel_reported_follows_the_work_done() {
        let fuel = |batch| {
            let mut vm = Vm::start(&PROBE, &Settings::default()).unwrap();
            vm.transform(&orders(batch)).unwrap();
            vm.usage().fuel as f64
        };
        assert_eq!((fuel(&["spin 100000", "spin 200000"]) / fuel(&["spin 100000"])).round(), 3.0);
    }

    #[test]
    fn a_log_line_is_cut_at_1_kib() {
        assert_eq!(answers(&["shout 1025"]), ["a".repeat(1024)]);
    }

    #[test]
    fn a_deploy_refuses_reserved_empty_and_long_variables() {
        let start = |name, value: &str| Vm::start(&IDENTITY, &Settings::default().var(name, value));
        assert_fails(start("REDPANDA_MINE", "1"), "reserved");
        assert_fails(start("A=B", "1"), "a name has");
        assert_fails(start("A", ""), "a value has");
        assert_fails(start("A", &"x".repeat(2049)), "a value has");
        assert!(start("A", &"x".repeat(2048)).is_ok());
    }
}

mod validation {
    use super::*;

    const NO_MAXIMUM: &[u8] = &[0, 1];
    const END: u8 = 0x0b;
    const I32: u8 = 0x7f;
    const V128: u8 = 0x7b;

    /// The least that the broker accepts, with a spare function type, the memory's limits and `_start`'s code.
    fn module(spare_parameter: u8, memory: &[u8], code: &[u8]) -> Vec<u8> {
        let sections: [(u8, &[&[u8]]); 6] = [
            (1, &[&[2, 0x60, 0, 0, 0x60, 1, spare_parameter, 0]]),
            (2, &[b"\x01\x12redpanda_transform\x13check_abi_version_2\0\0"]),
            (3, &[&[1, 0]]),
            (5, &[&[1], memory]),
            (7, &[b"\x02\x06_start\0\x01\x06memory\x02\0"]),
            (10, &[&[1, code.len() as u8 + 1, 0], code]),
        ];
        let mut wasm = b"\0asm\x01\0\0\0".to_vec();
        for (id, parts) in sections {
            let body = parts.concat();
            wasm.extend([id, body.len() as u8].into_iter().chain(body));
        }
        wasm
    }

    fn minimal() -> Vec<u8> {
        module(I32, NO_MAXIMUM, &[END])
    }

    fn renamed(mut wasm: Vec<u8>, from: &str, to: &str) -> anyhow::Result<Transform> {
        let at = wasm.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        wasm[at..][..to.len()].copy_from_slice(to.as_bytes());
        Transform::load(&wasm)
    }

    #[test]
    fn a_module_must_export_start_and_memory() {
        assert_fails(renamed(minimal(), "_start", "_begin"), "must export `_start");
        assert_fails(renamed(minimal(), "memory", "memoir"), "must export its memory");
    }

    #[test]
    fn a_module_must_name_a_known_abi() {
        assert!(renamed(minimal(), "version_2", "version_1").is_ok());
        assert_fails(renamed(minimal(), "version_2", "version_3"), "must import");
        assert_fails(renamed(guest("probe").unwrap(), "version_0", "version_1"), "schema registry ABI 1");
    }

    #[test]
    fn an_import_that_the_broker_lacks_is_refused() {
        assert_fails(renamed(guest("probe").unwrap(), "random_get", "proc_raise"), "proc_raise");
    }

    #[test]
    fn a_component_is_refused() {
        assert_fails(Transform::load(b"\0asm\x0d\0\x01\0"), "not a core WebAssembly module");
    }

    #[test]
    fn a_module_may_have_10_mib_and_no_more() {
        let padded_to = |total: usize| {
            let mut wasm = minimal();
            let len = total - wasm.len() - 5;
            // A custom section, with its length in four bytes.
            wasm.extend([0, len as u8 | 0x80, (len >> 7) as u8 | 0x80, (len >> 14) as u8 | 0x80, (len >> 21) as u8]);
            wasm.resize(total, 0);
            Transform::load(&wasm)
        };
        assert!(padded_to(10 << 20).is_ok());
        assert_fails(padded_to((10 << 20) + 1), "the limit is 10485760");
    }

    #[test]
    fn a_memory_with_a_maximum_is_refused() {
        assert_fails(Transform::load(&module(I32, &[1, 1, 32], &[END])), "declares a maximum");
    }

    #[test]
    fn simd_runs_inside_a_function_but_is_refused_in_a_signature() {
        assert_eq!(answers(&["simd 7", "simd 8"]), ["65535", "0"]);
        assert_fails(Transform::load(&module(V128, NO_MAXIMUM, &[END])), "mentions v128");
    }

    #[test]
    fn features_after_webassembly_2_are_refused() {
        const RETURN_CALL: u8 = 0x12;
        assert_fails(Transform::load(&module(I32, NO_MAXIMUM, &[RETURN_CALL, 0, END])), "tail calls");
    }

    #[test]
    fn a_module_whose_start_returns_does_not_start() {
        assert_fails(Vm::start(&Transform::load(&minimal()).unwrap(), &Settings::default()), "returned from `_start`");
    }
}
