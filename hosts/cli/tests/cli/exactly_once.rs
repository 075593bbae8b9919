//! `--output` with `--state`.

use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use floodmark_simulator::recordings;

use crate::support::{Place, Run, inserts};

const DEDUP: &str = "dedup --state s --output out --dropped log";

fn piped(place: &Place, input: &str) -> Run {
    let mut running = place.start(DEDUP);
    running.send(input);
    running.finish()
}

#[test]
fn forty_kills_at_random_instants_leave_the_bytes_of_an_unbroken_run() {
    // These recordings have records that pass without proof, which a second judging would write twice.
    let names = ["pg-metadata", "pg-identical", "pg-snapshots", "mongodb-transactions", "pg-keyless"];
    let input = names.map(|name| recordings::named(&format!("captures/{name}")).text).concat();
    let (unbroken, place) = (Place::new(), Place::new());
    unbroken.run(DEDUP, &input).ok();

    let (mut random, mut tails, mut resumptions) = (fastrand::Rng::with_seed(1), 0, 0);
    for kill in 1..=40 {
        let mut child = place.command(DEDUP).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // A pause makes it commit. More input then follows, so that the kill finds it at work.
        let pause_at = input.len() * (kill - 1) / 40 + random.usize(..1_000);
        stdin.write_all(&input[..pause_at]).unwrap();
        thread::sleep(Duration::from_millis(random.u64(..60)));
        stdin.write_all(&input[pause_at..random.usize(pause_at..input.len().min(pause_at + 600_000))]).unwrap();
        thread::sleep(Duration::from_micros(random.u64(..2_000)));
        child.kill().unwrap();
        resumptions += usize::from(Run::from(child.wait_with_output().unwrap()).stderr.contains("going on after line"));
        tails += usize::from(fs::metadata(place.path("out")).is_ok_and(|it| it.len() > 0));
    }
    place.run(DEDUP, &input).ok();
    assert!(place.read("out") == unbroken.read("out") && place.read("log") == unbroken.read("log"));
    assert!(tails > 0 && resumptions > 0, "no kill came after any output, or after a commit");
}

#[test]
fn the_same_input_is_skipped_and_a_longer_one_goes_on() {
    let place = Place::new();
    let input = inserts([1]) + "junk\n" + &inserts([2]);
    place.run(DEDUP, input.trim_end()).ok();
    place.run(DEDUP, input.trim_end()).ok().says("0 records in");
    piped(&place, &(input.clone() + "more junk\n")).ok().says("line 4 cannot be read");
    assert_eq!(place.read("out"), (input + "more junk\n").as_bytes());
}

#[test]
fn another_input_is_judged_from_its_start_wherever_it_differs() {
    for other in [vec![9, 2, 3, 4], vec![1, 2, 9, 4], vec![1, 9], vec![9]] {
        for is_piped in [false, true] {
            let place = Place::new();
            place.run(DEDUP, inserts([1, 2, 3])).ok();
            let input = inserts(other.clone());
            if is_piped { piped(&place, &input) } else { place.run(DEDUP, &input) }.ok();
            let expected = inserts([1, 2, 3].into_iter().chain(other.iter().copied().filter(|&lsn| lsn > 3)));
            assert_eq!(place.read("out"), expected.as_bytes(), "{other:?}");
        }
    }
}

#[test]
fn what_a_killed_run_wrote_past_its_commit_is_neither_repeated_nor_lost() {
    let torn = inserts([2]) + &inserts([3])[..20];
    for (tail, next_input, expected) in [
        (torn.clone(), vec![1, 2, 3], vec![1, 2, 3]),
        (torn.clone() + "\0\0\0", vec![1, 2, 3], vec![1, 2, 3]),
        (torn.clone(), vec![7], vec![1, 2, 7]),
        (torn, vec![], vec![1, 2]),
    ] {
        let place = Place::new();
        place.run(DEDUP, inserts([1])).ok();
        place.append("out", &tail);
        place.run(DEDUP, inserts(next_input)).ok();
        assert_eq!(String::from_utf8(place.read("out")).unwrap(), inserts(expected));
    }
}

#[test]
fn an_output_that_has_lost_committed_records_is_refused_and_one_that_has_moved_is_not() {
    let place = Place::new();
    place.run(DEDUP, inserts([1, 2])).ok();
    fs::rename(place.path("out"), place.path("moved")).unwrap();
    place.run(DEDUP, inserts([1, 2, 3])).fails(1, "out no longer holds");
    place.run("dedup --state s --output moved", inserts([1, 2, 3])).ok();
    assert_eq!(place.read("moved"), inserts([1, 2, 3]).as_bytes());
}

#[test]
fn a_file_with_other_data_is_replaced_only_without_a_state() {
    let place = Place::new();
    place.write("out", "my notes\n");
    place.run(DEDUP, inserts([1])).fails(1, "out holds other data");
    assert_eq!(place.read("out"), b"my notes\n");
    place.run("dedup --output out", inserts([1])).ok();
    assert_eq!(place.read("out"), inserts([1]).as_bytes());
}

#[test]
fn after_a_reset_the_same_input_is_judged_again() {
    let place = Place::new();
    place.run(DEDUP, inserts([1])).ok();
    place.run("reset --state s --topic orders", "").ok();
    place.run("dedup --state s --output again", inserts([1])).ok();
    assert_eq!(place.read("again"), inserts([1]).as_bytes());
}
