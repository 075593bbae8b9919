//! Other forms than Debezium's plain envelope, and streams that are not Debezium's.

use floodmark_simulator::recordings;

use crate::support::Place;

#[test]
fn the_outbox_router_cloud_events_messages_schema_changes_and_a_failover_come_out_exact() {
    for recording in recordings::forms() {
        recording.assert_exact(&recording.numbers_of(&Place::new().run("dedup", &recording.text).ok().stdout));
    }
}

#[test]
fn a_named_header_serves_as_the_event_id() {
    let recording = recordings::named("forms/pg-outbox");
    // Debezium sent no context headers before 3.2.
    let text = String::from_utf8(recording.text.clone()).unwrap().replace("__debezium.context", "other");
    let passed = |arguments| Place::new().run(arguments, &text).ok().text().lines().count();
    assert_eq!([passed("dedup"), passed("dedup --event-id header:id")], [1670, 1670 - recording.repeats.len()]);
}

#[test]
fn a_named_position_keeps_a_late_change_and_drops_a_repeat() {
    let lines = |positions: &[u32]| positions.iter().map(|n| format!("{{\"at\":[7,{n}]}}\n")).collect::<String>();
    let run = Place::new().run("dedup --position /at/0,/at/1", lines(&[1, 3, 2, 3])).ok();
    assert_eq!(run.text(), lines(&[1, 3, 2]));
}

#[test]
fn an_ignored_member_may_differ_in_a_copy() {
    let line =
        |(lsn, sent)| format!(r#"{{"source":{{"connector":"postgresql","lsn":{lsn}}},"op":"c","sent":{sent}}}"#) + "\n";
    let text = [(1, 1), (2, 2), (1, 3), (2, 4)].map(line).concat();
    let passed = |arguments| Place::new().run(arguments, &text).ok().text().lines().count();
    assert_eq!(["dedup", "dedup --ignore /other", "dedup --ignore /other --ignore /sent"].map(passed), [4, 4, 2]);
}

#[test]
fn keyless_repeats_are_all_dropped_only_if_the_topic_is_said_to_have_one_partition() {
    let recording = recordings::named("captures/pg-bulk");
    let repeats = |arguments| {
        recording.repeats_among(&recording.numbers_of(&Place::new().run(arguments, &recording.text).ok().stdout)).len()
    };
    assert_eq!(["dedup", "dedup --partitions 2", "dedup --partitions 1"].map(repeats), [10, 10, 0]);
}

#[test]
fn a_wrong_place_is_wrong_usage() {
    Place::new().run("dedup --event-id id", "").fails(2, "a JSON pointer such as /meta/offset, or header:NAME");
    Place::new().run("dedup --position /a,/b,/c", "").fails(2, "one part or two, not 3");
}

#[test]
fn the_summary_says_why_flink_cdc_passes() {
    let line =
        "{\"before\":null,\"after\":{\"id\":1},\"op\":\"c\",\"source\":{\"db\":\"d\",\"table\":\"t\"}}\n".repeat(2);
    assert_eq!(Place::new().run("dedup", &line).ok().says("2 no-proof: Its connector").text(), line);
}

#[test]
fn a_state_notices_a_changed_flag() {
    let (place, input) = (Place::new(), "{\"n\":1}\n{\"n\":2}\n");
    place.run("dedup --state s --position /n", input).ok();
    let refused = place.run("dedup --state s", input).fails(1, r#"the state was written with position "/n""#);
    assert_eq!(refused.text(), "");
    place.run("dedup --state s --position /n --ignore /sent", input).ok().says("written with ignore set to []");
}
