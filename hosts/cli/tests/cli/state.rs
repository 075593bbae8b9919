//! `--state`, `status` and `reset`.

use std::fs::File;

use floodmark_host::stores::{RedbStore, Store};
use floodmark_host_tests::redis_server::Server;
use serde_json::{Value, json};

use crate::support::{Place, Run, inserts};

fn with_state() -> Place {
    let place = Place::new();
    place.run("dedup --state orders.state", inserts([1, 2, 3, 2])).ok();
    place
}

#[track_caller]
fn assert_refused(place: &Place, flags: &str, cause: &str) {
    let before = place.read("orders.state");
    let run = place.run(&format!("dedup --state orders.state{flags}"), inserts([4]));
    assert_eq!(run.fails(1, "orders.state").says(cause).text(), "");
    assert!(place.read("orders.state") == before, "the state was changed");
}

#[test]
fn a_state_that_is_foreign_cut_short_or_in_use_is_refused_and_left_as_it_is() {
    let place = with_state();
    let (writer, whole) = (RedbStore::open(place.path("orders.state")).unwrap(), place.read("orders.state"));
    assert_refused(&place, "", "in use");
    drop(writer);
    place.write("orders.state", &whole[..whole.len() / 2]);
    assert_refused(&place, "", "damaged");
    place.write("orders.state", "my notes");
    assert_refused(&place, "", "not a floodmark state");
}

#[test]
fn a_value_from_a_newer_release_is_refused_and_left_as_it_is() {
    let place = with_state();
    let mut store = RedbStore::open(place.path("orders.state")).unwrap();
    let (key, _) = store.scan(b"p", b"", 1).unwrap().remove(0);
    store.write(vec![(key, Some(vec![9, 0]))]).unwrap();
    drop(store);
    assert_refused(&place, "", "format version 9");
}

#[test]
fn only_a_safe_change_of_strategy_is_taken() {
    let place = with_state();
    assert_refused(&place, " --strategy ordered", "not safe to use under ordered");
    assert_eq!(
        place.run("dedup --state orders.state --strategy full --window 9", inserts([3, 4])).ok().text(),
        inserts([4])
    );
}

#[test]
fn a_batch_whose_output_cannot_be_written_is_not_committed() {
    let place = Place::new();
    place.write("dump", inserts([1, 2]));
    let (reader, closed_pipe) = std::io::pipe().unwrap();
    drop(reader);
    let dedup = || place.command("dedup dump --state s");
    Run::from(dedup().stdout(closed_pipe).output().unwrap()).fails(1, "cannot write to standard output");
    if let Ok(full_disk) = File::options().write(true).open("/dev/full") {
        Run::from(dedup().stdout(full_disk).output().unwrap()).fails(1, "No space left");
        place.run("dedup dump --state s --output /dev/full", "").fails(1, "No space left");
    }
    assert_eq!(place.run("dedup dump --state s", "").ok().text(), inserts([1, 2]));
}

#[test]
fn status_shows_each_partition_with_its_coordinate_and_each_view_with_its_oldest() {
    let place = with_state();
    place.run("suppress --view totals --state orders.state", r#"{"source_ts":5,"partitions":[["eu",1.50]]}"#).ok();
    let text = place.run("status --state orders.state", "").ok().text().to_owned();
    assert!(
        text.contains("topic \"orders\" partition 0 at offset 3\n") && text.contains("4 records in, 3 passed"),
        "{text}"
    );
    assert!(text.ends_with("view \"totals\": 1 partition, oldest watermark 5 in [\"eu\",1.50]\n"), "{text}");

    let status: Value =
        serde_json::from_slice(&place.run("status --state orders.state --json", "").ok().stdout).unwrap();
    assert_eq!(status["partitions"][0]["reasons"], json!({"new": 3, "repeat": 1}));
    assert_eq!(status["views"][0]["oldest"], 5);
    let decode = format!("coordinate decode {}", status["partitions"][0]["coordinate"].as_str().unwrap());
    assert!(place.run(&decode, "").ok().text().contains(r#""offset":3"#));
}

#[test]
fn reset_forgets_one_topic_or_view_and_no_other() {
    let place = with_state();
    let other = inserts([1, 2]).replace("orders", "orders2");
    place.run("dedup --state orders.state", &other).ok();
    place.run("suppress --view orders --state orders.state", r#"{"source_ts":5,"partitions":[[1]]}"#).ok();
    place.run("reset --state orders.state --topic order", "").fails(1, "has no topic \"order\"");
    place.run("reset --state orders.state", "").fails(2, "--topic");
    place.run("reset --state orders.state --topic orders", "").ok();
    assert_eq!(place.run("dedup --state orders.state", inserts([1]) + &other).ok().text(), inserts([1]));

    assert_eq!(place.run("oldest --view orders --state orders.state", "").ok().text(), "5\n");
    place.run("reset --state orders.state --view orders", "").ok();
    assert_eq!(place.run("oldest --view orders --state orders.state", "").ok().text(), "null\n");
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn redis_remembers_between_runs_and_its_password_is_never_shown() {
    let (place, server) = (Place::new(), Server::start(&["--requirepass", "hunter2"]));
    let url = server.url().replace("//", "//:hunter2@");
    place.run(&format!("dedup --state {url}"), inserts([1, 2])).ok();
    assert_eq!(place.run(&format!("dedup --state {url}"), inserts([2, 3])).ok().text(), inserts([3]));
    assert!(place.run(&format!("status --state {url}"), "").ok().text().contains("at offset 3"));

    let wrong_strategy = place.run(&format!("dedup --state {url} --strategy none"), "").fails(1, &server.url());
    let wrong_password =
        place.run(&format!("dedup --state {}", url.replace("hunter2", "hunter3")), "").fails(1, "redis://");
    drop(server);
    let down = place.run(&format!("oldest --view totals --state {url}"), "").fails(1, "redis://");
    assert!(
        [wrong_strategy, wrong_password, down]
            .iter()
            .all(|run| !run.stderr.contains("hunter") && run.stdout.is_empty())
    );
}
