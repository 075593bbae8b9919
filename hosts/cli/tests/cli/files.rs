//! What `--output` and `--dropped` survive.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use crate::support::{Place, Run, inserts, unproven};

const DEDUP: &str = "dedup --state s --output out --dropped log";

#[test]
fn the_log_is_kept_between_runs_that_have_a_state_and_no_output() {
    let place = Place::new();
    place.run("dedup --state s --dropped log", inserts([1, 2, 1, 2])).ok();
    let first = place.text("log");
    place.run("dedup --state s --output out", inserts([3])).ok();
    place.run("dedup --state s --dropped log", inserts([4, 5, 4])).ok();
    assert!(place.text("log").starts_with(&first));
    assert_eq!((first.lines().count(), place.text("log").lines().count()), (2, 3));
}

#[test]
fn a_dry_run_changes_no_file_that_has_data_or_is_the_states() {
    let place = Place::new();
    place.run(DEDUP, inserts([1, 2, 1])).ok();
    let before = (place.text("out"), place.text("log"));
    for command in [DEDUP, "dedup --output out --dropped log", "dedup --state other --output out --dropped log"] {
        place
            .run(&format!("{command} --dry-run"), inserts([3, 4, 3]))
            .ok()
            .says("out is left as it is")
            .says("1 dropped");
        assert_eq!((place.text("out"), place.text("log")), before);
    }
    place.write("out", "");
    place.run(&format!("{DEDUP} --dry-run"), inserts([3, 4, 3])).ok();
    place.run(DEDUP, inserts([3, 4, 3])).ok();
    assert_eq!(place.text("out"), inserts([3, 4]));

    place.run("dedup --state s --output preview --dry-run", inserts([3, 4, 3])).ok();
    assert_eq!(place.text("preview"), inserts([3, 4, 3]));
}

#[test]
fn a_dry_runs_files_are_replaced_by_the_next_run_unless_they_were_changed() {
    let (place, dry_run) = (Place::new(), format!("{DEDUP} --dry-run"));
    place.run(&dry_run, inserts([7, 8, 7])).ok();
    place.run(&dry_run, inserts([1, 2])).ok();
    assert_eq!((place.text("out"), place.text("log")), (inserts([1, 2]), String::new()));
    place.run(DEDUP, inserts([1, 2])).ok();
    place.run("dedup --output out --dry-run", inserts([3])).ok().says("out is left as it is");
    assert_eq!(place.text("out"), inserts([1, 2]));

    place.run("dedup --output notes --dry-run", inserts([3])).ok();
    place.append("notes", "a note");
    place.run("dedup --state s --output notes", inserts([3])).fails(1, "notes holds other data");
}

#[test]
fn a_second_writer_is_refused_whatever_its_state() {
    for first in [DEDUP, "dedup --output out --dropped log"] {
        let place = Place::new();
        let mut running = place.start(first);
        running.send(&inserts([1, 2, 1]));
        place.wait_for("log");
        let log = place.text("log");
        place.run(DEDUP, inserts([7])).fails(1, "by another process");
        for flags in
            ["--output out", "--dropped out", "--output log", "--state t --output out", "--state t --dropped log"]
        {
            place.run(&format!("dedup {flags}"), inserts([7, 7])).fails(1, "is being written by another process");
        }
        running.send(&inserts([3]));
        running.finish().ok();
        assert_eq!((place.text("out"), place.text("log")), (inserts([1, 2, 3]), log));
    }
}

#[test]
fn an_empty_a_refused_or_another_run_does_not_cost_the_place_in_the_input() {
    let place = Place::new();
    place.run(DEDUP, unproven(0..50)).ok();
    place.run(DEDUP, "").ok();
    place.run(DEDUP, b"\x1f\x8b\x08\0").fails(1, "gzip");
    place.run("dedup --state s --dropped log", inserts([1])).ok();
    place.run("dedup --state s", inserts([2])).ok();
    place.run(DEDUP, unproven(0..50)).ok().says("0 records in");
    assert_eq!(place.text("out"), unproven(0..50));
}

#[test]
fn without_a_state_a_refused_run_leaves_the_file_and_an_empty_one_replaces_it() {
    let place = Place::new();
    place.write("out", "yesterday\n");
    place.run("dedup --output out", b"\x1f\x8b\x08\0").fails(1, "gzip");
    place.run("dedup --output out --dropped nowhere/log", inserts([1])).fails(1, "nowhere/log");
    assert_eq!(place.text("out"), "yesterday\n");
    place.run("dedup --output out", "").ok();
    assert_eq!(place.text("out"), "");
}

#[test]
fn a_reset_does_not_make_an_output_get_its_records_again() {
    let (place, input) = (Place::new(), inserts([1, 2]) + &unproven(0..2));
    place.run(DEDUP, &input).ok();
    place.run("reset --state s --topic orders", "").ok();
    place.run(DEDUP, input.clone() + &inserts([3])).ok();
    assert_eq!(place.text("out"), input + &inserts([3]));
}

#[test]
fn a_file_that_floodmark_did_not_write_is_never_changed() {
    let raw_dump = inserts([1, 2, 1, 3]);
    for data in ["first line\nlast line, without an ending", &raw_dump, &inserts([1])[..20]] {
        let place = Place::new();
        place.run(DEDUP, inserts([1])).ok();
        // The log is the state's own name, and was empty at the last commit.
        for (name, flags) in [("x", "--output x"), ("x", "--dropped x"), ("log", "--output out --dropped log")] {
            place.write(name, data);
            for state in ["s", "s", "new", "new"] {
                place.run(&format!("dedup --state {state} {flags}"), &raw_dump).fails(1, "holds other data");
                assert_eq!(place.text(name), data);
            }
        }
    }
}

#[test]
fn notes_in_the_place_of_a_killed_runs_empty_log_are_not_taken_for_its_drops() {
    let place = Place::new();
    let mut running = place.start(DEDUP);
    running.send(&inserts([1]));
    place.wait_for("out");
    running.kill();
    place.write("log", "my notes");
    place.run(DEDUP, inserts([1, 1])).fails(1, "log holds other data");
    assert_eq!(place.text("log"), "my notes");
}

#[test]
fn a_dump_that_grows_gives_each_record_once_wherever_it_was_cut() {
    let forms: [fn(u64) -> String; 4] = [
        |number| format!("{{\"n\":{number},\"s\":\"é\"}}\n"),
        |number| format!("{{\"n\":{number}}}\r\n"),
        |number| format!("Offset:{number}\t{{\"n\":1}}\tnull\n"),
        |number| format!("{{\n\t\"n\": {number}\n}}\n"),
    ];
    for form in forms {
        let (place, dump) = (Place::new(), String::from_iter((1..=3).map(form)));
        for length in form(1).len()..=dump.len() - form(3).len() {
            place.run("dedup --state s --output out --strategy none", &dump.as_bytes()[..length]).ok();
        }
        place.run("dedup --state s --output out --strategy none", &dump).ok();
        assert_eq!(place.text("out").replace('\r', ""), dump.replace('\r', ""));
    }
}

#[test]
fn a_last_line_that_merely_lacks_its_ending_is_written_and_one_that_is_cut_short_is_named() {
    let place = Place::new();
    place.run(DEDUP, inserts([1, 2]).trim_end()).ok();
    assert_eq!(place.text("out"), inserts([1, 2]));
    place.run(DEDUP, inserts([1, 2]) + &inserts([3])[..30]).ok().says("ends inside the record of line 3");
    assert_eq!(place.text("out"), inserts([1, 2]));
}

type Rotation = fn(&Place, &str);

const ROTATIONS: [Rotation; 2] = [
    |place, name| {
        fs::rename(place.path(name), place.path(&format!("{name}.1"))).unwrap();
        place.write(name, "");
    },
    |place, name| {
        fs::copy(place.path(name), place.path(&format!("{name}.1"))).unwrap();
        File::create(place.path(name)).unwrap();
    },
];

#[test]
fn files_that_are_rotated_between_runs_get_the_records_from_there_on() {
    for rotate in ROTATIONS {
        let place = Place::new();
        place.run(DEDUP, inserts([1, 2, 1])).ok();
        ["out", "log"].into_iter().for_each(|name| rotate(&place, name));
        place.run(DEDUP, inserts([1, 2, 1, 3, 4, 3])).ok().says("out is empty, so it was rotated");
        assert_eq!((place.text("out.1"), place.text("out")), (inserts([1, 2]), inserts([3, 4])));
        assert!(place.text("log.1").starts_with("{\"line\":3,") && place.text("log").starts_with("{\"line\":6,"));
    }
}

#[test]
fn a_file_that_is_rotated_during_a_run_is_followed_and_known_after_a_kill() {
    for rotate in ROTATIONS {
        let place = Place::new();
        let mut running = place.start(DEDUP);
        running.send(&unproven(0..1));
        place.wait_for("out");
        rotate(&place, "out");
        running.send(&unproven(1..2));
        place.wait_for("out");
        running.kill();
        place.run(DEDUP, unproven(0..3)).ok();
        assert_eq!((place.text("out.1"), place.text("out")), (unproven(0..1), unproven(1..3)));
    }
}

#[test]
fn a_file_that_is_renamed_is_written_until_another_has_its_name() {
    let place = Place::new();
    let mut running = place.start(DEDUP);
    running.send(&inserts([1, 2]));
    place.wait_for("out");
    fs::rename(place.path("out"), place.path("out.1")).unwrap();
    running.send(&inserts([3, 1]));
    place.wait_for("log");
    place.write("out", "");
    running.send(&inserts([4]));
    running.finish().ok();
    assert_eq!((place.text("out.1"), place.text("out")), (inserts([1, 2, 3]), inserts([4])));
}

#[test]
fn what_a_killed_run_wrote_past_its_commit_is_found_in_the_rotated_file() {
    for rotate in ROTATIONS {
        let place = Place::new();
        place.run(DEDUP, unproven(0..1)).ok();
        place.append("out", &unproven(1..2));
        rotate(&place, "out");
        place.run(DEDUP, unproven(0..1)).ok();
        place.run(DEDUP, unproven(0..3)).ok();
        assert_eq!(place.text("out.1") + &place.text("out"), unproven(0..3));
    }
}

#[test]
fn a_pipe_is_resumed_without_a_temporary_directory() {
    let place = Place::new();
    for input in [unproven(0..2), unproven(0..4), unproven(4..6)] {
        let mut child = place.command(DEDUP).env("TMPDIR", place.path("absent")).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Run::from(child.wait_with_output().unwrap()).ok();
    }
    assert_eq!(place.text("out"), unproven(0..6));
}
