//! Several inputs on one state.

use crate::support::{Place, inserts, unproven};

fn dedup(place: &Place, files: &str) {
    place.run(&format!("dedup {files} --state s --output out"), "").ok();
}

/// Makes the files a, b, c and d, of ten lines each.
fn with_files() -> Place {
    let place = Place::new();
    for (name, first) in [("a", 0), ("b", 10), ("c", 20), ("d", 30)] {
        place.write(name, unproven(first..first + 10));
    }
    place
}

#[test]
fn files_are_read_in_turn_and_a_drop_names_its_file() {
    let place = Place::new();
    place.write("a", inserts([1, 2]).trim_end());
    place.write("b", inserts([1, 3]) + "junk\n");
    let run = place.run("dedup a b - --dropped log", inserts([4])).ok().says("line 3 of b cannot be read");
    assert_eq!(run.text(), inserts([1, 2, 3]) + "junk\n" + &inserts([4]));
    assert!(place.text("log").starts_with(r#"{"line":1,"file":"b","#));
}

#[test]
fn each_file_is_checked_before_any_is_read() {
    let place = with_files();
    assert_eq!(place.run("dedup a nowhere", "").fails(1, "cannot read nowhere").text(), "");
    place.run("dedup a b --output b", "").fails(2, "the input and --output are the same file");
}

#[test]
fn each_file_is_written_once_in_a_loop_in_another_order_and_with_files_added() {
    let place = with_files();
    ["a", "b", "a", "b", "b a", "c b a", "a a d c"].into_iter().for_each(|files| dedup(&place, files));
    assert_eq!(place.text("out"), unproven(0..40));
}

#[test]
fn a_file_stays_known_beside_a_longer_one_that_begins_with_it() {
    let place = with_files();
    place.write("longer", unproven(0..15));
    ["a", "longer", "a", "longer"].into_iter().for_each(|files| dedup(&place, files));
    assert_eq!(place.text("out"), unproven(0..15));
}

#[test]
fn what_a_killed_run_wrote_past_its_commit_is_written_once_whatever_runs_next() {
    for runs in [&["a b c d"][..], &["a", "b", "c", "d"], &["d", "-", "c", "a", "b"], &["d c b a"]] {
        let place = with_files();
        dedup(&place, "a");
        place.append("out", &(unproven(10..25) + &unproven(25..26)[..4]));
        runs.iter().for_each(|files| dedup(&place, files));
        let mut lines: Vec<_> = place.text("out").lines().map(|line| format!("{line}\n")).collect();
        lines.sort();
        assert_eq!(lines.concat(), unproven(0..40), "{runs:?}");
    }
}

#[test]
fn a_record_of_another_input_is_written_though_a_killed_run_wrote_the_same_bytes() {
    let place = with_files();
    dedup(&place, "a");
    place.append("out", &unproven(10..11));
    place.write("other", unproven(50..51) + &unproven(10..11));
    dedup(&place, "other");
    assert_eq!(place.text("out"), unproven(0..11) + &place.text("other"));
}

#[test]
fn an_indented_record_stays_whole_after_a_killed_runs_other_one() {
    let (place, record) = (Place::new(), |number: u64| format!("{{\n  \"n\": {number}\n}}\n"));
    place.run("dedup --state s --output out", record(1)).ok();
    place.append("out", &(record(2) + "{\n"));
    place.run("dedup --state s --output out", record(3)).ok();
    assert_eq!(place.text("out"), [1, 2, 3].map(record).concat());
}
