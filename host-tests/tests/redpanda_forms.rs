//! The transform on Avro, with the broker's registry, and on streams whose user names what identifies a change.

use std::sync::LazyLock;

use floodmark_host_tests::redpanda::{Payload, Record, Schedule, Settings, Topics, Transform, Vm, floodmark};
use floodmark_simulator::recordings::{self, Recording};
use serde_json::json;

static MODULE: LazyLock<Transform> = LazyLock::new(|| Transform::load(&floodmark().unwrap()).unwrap());

fn with_registry(_: &str, _: usize) -> Settings {
    Settings { schemas: Some(recordings::avro_schemas().collect()), ..Settings::default() }
}

fn passed(recording: &Recording, settings: fn(&str, usize) -> Settings, replays: usize, restarts: usize) -> Vec<usize> {
    let topics = Topics::of(recording.numbers().map(|number| recording.record(number)));
    topics.run(&MODULE, settings, &Schedule { seed: 1, max_batch_records: 16, replays, restarts }).unwrap().committed
}

/// Returns how many of the values, all of one key, pass.
fn count_passed(vm: &mut Vm, values: &[&[u8]]) -> usize {
    let record =
        |(offset, value)| Record { offset, timestamp_ms: 0, payload: Payload::new(Some(b"k"), Some(value), &[]) };
    vm.transform(&(0..).zip(values.iter().copied()).map(record).collect::<Vec<_>>()).unwrap().len()
}

#[test]
fn avro_comes_out_exact_and_no_fault_of_the_broker_loses_a_change() {
    let recording = recordings::named("captures/avro/pg-avro");
    recording.assert_exact(&passed(&recording, with_registry, 0, 0));
    assert_eq!(recording.lost(recording.numbers(), &passed(&recording, with_registry, 10, 3)), [0; 0]);
}

#[test]
fn the_outbox_router_and_cloud_events_come_out_exact() {
    for recording in ["forms/pg-outbox", "forms/pg-cloudevents"].map(recordings::named) {
        recording.assert_exact(&passed(&recording, with_registry, 0, 0));
    }
}

#[test]
fn avro_passes_and_the_log_says_why_if_its_schema_cannot_be_had() {
    let wide = json!({"type": "enum", "name": "E", "symbols": vec!["a"; 20_000]}).to_string();
    let cases = [
        (None, "the broker has no schema registry"),
        (Some([].into()), "the registry does not know it"),
        (Some([(7, "{}".to_owned())].into()), "expected an object"),
        (Some([(7, wide)].into()), "it is too large"),
    ];
    for (schemas, cause) in cases {
        let mut vm = Vm::start(&MODULE, &Settings { schemas, ..Settings::default() }).unwrap();
        assert_eq!(count_passed(&mut vm, &[&b"\0\0\0\0\x07\0"[..]; 1500]), 1500);
        // It asks again after a thousand records.
        assert_eq!(vm.logs().iter().filter(|line| line.text.contains(cause)).count(), 2, "{:?}", vm.logs());
    }
}

#[test]
fn the_deepest_schema_and_value_fit_the_brokers_stack() {
    let list = json!({"type": "record", "name": "L", "fields": [{"name": "n", "type": ["null", "L"]}]});
    let nested = (0..46).fold(
        json!("null"),
        |inner, level| json!({"type": "record", "name": format!("R{level}"), "fields": [{"name": "n", "type": inner}]}),
    );
    let schemas = Some([(1, list.to_string()), (2, nested.to_string())].into());
    let mut vm = Vm::start(&MODULE, &Settings { schemas, ..Settings::default() }).unwrap();
    let endless = [&[0, 0, 0, 0, 1], &[2; 50_000][..]].concat();
    assert_eq!(count_passed(&mut vm, &[&endless, b"\0\0\0\0\x02"]), 2);
    assert!(!vm.logs().iter().any(|line| line.text.contains("unread")), "{:?}", vm.logs());
}

#[test]
fn a_pointer_names_the_position_or_the_event_id() {
    for variable in ["FLOODMARK_POSITION", "FLOODMARK_EVENT_ID"] {
        let mut vm = Vm::start(&MODULE, &Settings::default().var(variable, "/n")).unwrap();
        assert_eq!(count_passed(&mut vm, &[br#"{"n":1}"#, br#"{"n":3}"#, br#"{"n":1}"#, br#"{"n":3}"#]), 2);
    }
}
