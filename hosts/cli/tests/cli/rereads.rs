//! A topic that is read again on one state, and a window that is changed between runs.

use floodmark_simulator::recordings;

use crate::support::{Place, inserts};

#[test]
fn a_recording_with_a_rewind_a_snapshot_or_an_outbox_adds_nothing_when_it_is_read_again() {
    for name in ["captures/mysql-rewind", "captures/pg-snapshots", "forms/mysql-failover", "forms/pg-outbox"] {
        let (place, recording) = (Place::new(), recordings::named(name));
        place.run("dedup --state s", &recording.text).ok();
        let again = place.run("dedup --state s", &recording.text).ok();
        assert!(again.stdout.is_empty() && !again.stderr.contains("warning"), "{name}: {}", again.stderr);
    }
}

#[test]
fn a_reread_far_longer_than_the_window_adds_only_what_is_new_and_raises_no_alarm() {
    let place = Place::new();
    place.run("dedup --state s --window 100", inserts(1..12_000)).ok();
    let again = place.run("dedup --state s --window 100", inserts(777..12_005)).ok();
    assert_eq!(again.text(), inserts(12_000..12_005));
    assert!(!again.stderr.contains("rewound"), "{}", again.stderr);
}

#[test]
fn a_topic_that_was_made_anew_is_no_reread_even_if_it_begins_alike() {
    let place = Place::new();
    place.run("dedup --state s --window 100", inserts(1..3_000)).ok();
    let others = inserts(700..2_000).replace(r#"\"id\":"#, r#"\"other\":"#);
    assert_eq!(place.run("dedup --state s --window 100", inserts(1..700) + &others).ok().text(), others);
}

#[test]
fn a_window_that_is_lowered_by_much_keeps_the_newest_and_with_a_history_all() {
    // Copies come at new offsets, so that only the window and the history can prove them.
    let copies = |positions| inserts(positions).replace(r#""offset":"#, r#""offset":9000000"#);
    for (strategy, old_copies) in [("window --history 0", 10), ("window", 0), ("full", 0)] {
        let place = Place::new();
        place.run(&format!("dedup --state s --strategy {strategy}"), inserts(1..300_000)).ok();
        let lowered = format!("dedup --state s --strategy {strategy} --window 1000");
        assert_eq!(place.run(&lowered, copies(10..20)).ok().text().lines().count(), old_copies);
        assert_eq!(place.run(&lowered, copies(299_500..300_000)).ok().text(), "");
    }
}
