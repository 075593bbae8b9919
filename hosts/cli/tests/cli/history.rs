//! A replay that is longer than the window, and sinks that only append.

use std::fs::File;
use std::ops::Range;

use floodmark_simulator::recordings;

use crate::support::{Place, Run};

/// More than one commit holds, so that chunks are read back from the store.
const CHANGES: u64 = 60_000;

/// Returns the inserts at these positions, from an offset on.
fn inserts(positions: Range<u64>, first_offset: u64) -> String {
    let line = |(lsn, offset): (u64, u64)| {
        let value =
            format!(r#"{{"source":{{"connector":"postgresql","ts_ms":{},"lsn":{}}},"op":"c"}}"#, lsn * 1000, lsn + 1);
        format!(r#"{{"topic":"orders","partition":0,"offset":{offset},"key":"{lsn}","payload":{value:?}}}"#) + "\n"
    };
    positions.zip(first_offset..).map(line).collect()
}

fn with_replay() -> String {
    inserts(0..CHANGES, 0) + &inserts(0..CHANGES, CHANGES)
}

#[test]
fn without_a_state_the_history_is_in_a_temporary_file() {
    let run = Place::new().run("dedup --window 2000", with_replay()).ok().says("60000 dropped");
    assert!(run.text() == inserts(0..CHANGES, 0));
}

#[test]
fn that_file_is_made_only_when_it_is_needed_and_its_lack_has_a_way_out() {
    let place = Place::new();
    place.write("in", with_replay());
    let run = |flags: &str| -> Run {
        let mut command = place.command(&format!("dedup {flags}"));
        command
            .env("TMPDIR", place.path("absent"))
            .stdin(File::open(place.path("in")).unwrap())
            .output()
            .unwrap()
            .into()
    };
    run("--window 100000").ok().says("60000 dropped");
    run("--window 2000").fails(1, "TMPDIR").says("--history 0");
    run("--window 2000 --history 0").ok().says("2000 dropped");
}

#[test]
fn a_state_keeps_it_between_runs_and_a_dry_run_leaves_it_as_it_is() {
    let place = Place::new();
    place.run("dedup --window 2000 --state s", inserts(0..CHANGES, 0)).ok();
    let status = place.run("status --state s", "").ok();
    assert!(status.text().contains("proof reaches back 60000 changes, to source time 1970-01-01T00:00:00Z"));
    assert!(place.run("status --state s --json", "").ok().text().contains(r#""changes":60000"#));

    let (before, replay) = (place.read("s"), inserts(0..2 * CHANGES, CHANGES));
    place.run("dedup --window 2000 --state s --dry-run", &replay).ok().says("60000 dropped");
    assert!(place.read("s") == before);
    assert!(
        place.run("dedup --window 2000 --state s", &replay).ok().text() == inserts(CHANGES..2 * CHANGES, 2 * CHANGES)
    );
}

#[test]
fn a_wrong_history_or_sink_is_wrong_usage() {
    let place = Place::new();
    place.run("dedup --history -1", "").fails(2, "a whole number of changes, or 0");
    place.run("dedup --history 5 --strategy full", "").fails(2, "--history belongs to the strategy window");
    place.run("dedup --sink count", "").fails(2, "keyed, append");
}

#[test]
fn the_summary_points_to_the_sink_that_appends_which_then_gets_no_repeat() {
    let (place, recording) = (Place::new(), recordings::named("captures/pg-keyless"));
    place.run("dedup", &recording.text).ok().says("hint: if the sink only counts or notifies, --sink append");
    let run = place.run("dedup --sink append", &recording.text).ok();
    assert!(run.stdout == recording.text_of(recording.numbers().filter(|it| !recording.repeats.contains(it))));
    assert!(!run.stderr.contains("hint"));
}
