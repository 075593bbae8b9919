//! Input at and past each limit of `docs/limits.md`, with 2 GiB of address space and a minute of CPU time.

use std::fs::File;
use std::process::Command;

use floodmark::limits::{
    MAX_MEMBERS, MAX_NAME_BYTES, MAX_PARTITIONS, MAX_RECORD_BYTES, MAX_SOURCES, MAX_SOURCES_PER_PARTITION,
    MAX_VIEW_KEY_BYTES,
};

use crate::support::{Place, Run, inserts};

fn capped(place: &Place, arguments: &str, input: &str) -> Run {
    place.write("input", input);
    let script = format!(r#"ulimit -v 2097152 && ulimit -t 60 && exec "$0" {arguments}"#);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_floodmark")]).current_dir(place.path(""));
    shell.stdin(File::open(place.path("input")).unwrap()).output().unwrap().into()
}

/// Gives each line twice, and returns the run.
fn twice(lines: impl Iterator<Item = String>) -> Run {
    capped(&Place::new(), "dedup", &lines.map(|line| line.repeat(2)).collect::<String>()).ok()
}

fn with(old: &str, new: &str) -> String {
    inserts([1]).replacen(old, new, 1)
}

#[test]
fn a_record_may_be_as_long_and_as_deep_as_the_limit_and_its_key_as_long_as_it() {
    let room = MAX_RECORD_BYTES - 200;
    let long = with(r#"\"id\":1"#, &format!(r#"\"id\":\"{}\""#, "x".repeat(room)));
    let deep = with(r#"\"id\":1"#, &format!(r#"\"id\":{}{}"#, "[".repeat(room / 2), "]".repeat(room / 2)));
    let long_key = with(r#""key":"1""#, &format!(r#""key":"{}""#, "k".repeat(room)));
    twice([long, deep, long_key].into_iter()).says("6 records in").says("3 twin");
}

#[test]
fn an_envelope_with_too_many_members_passes_as_unreadable() {
    let members = |count| (3..count).map(|number| format!(r#"\"m{number}\":0,"#)).collect::<String>();
    let line = |count| with(r#"\"op\""#, &(members(count) + r#"\"op\""#));
    twice([line(MAX_MEMBERS), line(MAX_MEMBERS + 1)].into_iter()).says("1 twin").says("2 unreadable");
}

#[test]
fn records_past_the_limits_on_names_partitions_and_sources_pass() {
    let topics = [MAX_NAME_BYTES, MAX_NAME_BYTES + 1].map(|length| with("orders", &"t".repeat(length)));
    twice(topics.into_iter()).says("2 over-limit");

    let line = |partition: usize, source: usize| {
        let line = with(r#""partition":0"#, &format!(r#""partition":{partition}"#));
        line.replace(r#"\"lsn\""#, &format!(r#"\"db\":\"{source}\",\"lsn\""#))
    };
    twice((0..MAX_PARTITIONS + 5).map(|partition| line(partition, 0))).says("10 over-limit");
    twice((0..MAX_SOURCES_PER_PARTITION + 5).map(|source| line(0, source))).says("10 over-limit");
    twice((0..MAX_SOURCES + 5).map(|source| line(source / 10, source % 10))).says("10 over-limit");
}

#[test]
fn a_views_name_and_keys_have_limits_that_are_named() {
    let place = Place::new();
    let delta = |length| format!("{{\"source_ts\":1,\"partitions\":[[\"{}\"]]}}\n", "k".repeat(length));
    let input = delta(MAX_VIEW_KEY_BYTES - 100) + &delta(MAX_VIEW_KEY_BYTES + 1);
    let run = capped(&place, "suppress --view v --state s", &input).fails(1, "line 2: partitions[0] is longer than");
    assert_eq!(run.text().lines().count(), 1);
    capped(&place, &format!("suppress --view {}", "v".repeat(MAX_NAME_BYTES + 1)), &delta(1))
        .fails(1, "longer than 1024");

    let record = with(r#"\"id\":1"#, &format!(r#"\"id\":\"{}\""#, "x".repeat(MAX_VIEW_KEY_BYTES + 1)));
    assert!(capped(&place, "suppress --view v --by id", &record).ok().text().contains(r#""all""#));
}

#[test]
fn the_stored_state_stops_growing_at_the_window_the_history_and_the_reread_depth_whatever_comes() {
    use floodmark_host::stores::{RedbStore, Store};

    let kinds: [fn(u64) -> String; 6] = [
        // The topic is made anew again and again, and is shorter each time.
        |number| {
            inserts([number]).replacen(
                &format!(":{number},"),
                &format!(":{},", 99_000 - number / 5_000 * 9_000 + number % 5_000),
                1,
            )
        },
        |number| inserts([number]),
        |number| inserts([1_000_000 - number]),
        |number| with(r#"\"id\":1"#, &format!(r#"\"id\":{number}"#)),
        |number| inserts([number]).replace(r#"\"c\""#, r#"\"d\""#),
        |number| inserts([number % 7]) + &format!("junk {number}\n"),
    ];
    // A history also keeps up to 6,144 keys that are in doubt.
    let histories = [(0, 20_000), (500, 20_000 + 64 * 500 + 16 * 6_144)];
    for ((kind, line), (history, most_bytes)) in kinds.into_iter().enumerate().flat_map(|it| histories.map(|h| (it, h)))
    {
        let (place, dedup) =
            (Place::new(), format!("dedup --window 100 --history {history} --reread-depth 500 --state s"));
        for run in 0..8 {
            place.run(&dedup, (1..5_000).map(|it| line(run * 5_000 + it)).collect::<String>()).ok();
        }
        let pairs = RedbStore::open_read_only(place.path("s")).unwrap().scan(b"", b"", u32::MAX).unwrap();
        let bytes: usize = pairs.iter().map(|(key, value)| key.len() + value.len()).sum();
        assert!(bytes < most_bytes, "stream {kind} left {bytes} bytes with a history of {history}");
    }
}
