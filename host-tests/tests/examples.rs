//! Runs the programs in `examples/`. `make test-all` builds and fetches what they need.

use std::env;
use std::fs::{self, File};
use std::process::{Command, Stdio};

use floodmark_simulator::recordings;

fn run(words: &[&str], input: &[u8]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(floodmark_builder::root()).stdin(File::open(&file).unwrap());
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{words:?} failed");
    output.stdout
}

fn python() -> String {
    env::var("FLOODMARK_PYTHON").unwrap_or("python3".into())
}

#[test]
#[ignore = "needs Python and Node: make test-all"]
fn the_rust_python_and_node_hosts_give_the_same_exact_output() {
    let recording = recordings::named("captures/pg-interleaved");
    let output = run(&["node", "examples/node/dedup.js"], &recording.text);
    recording.assert_exact(&recording.numbers_of(&output));

    let (python, rust) = (python(), floodmark_builder::root().join("target/release/floodmark-example"));
    for host in [&[rust.to_str().unwrap()][..], &[&python, "examples/python/dedup.py"]] {
        let state = tempfile::NamedTempFile::new().unwrap();
        let words = [host, &[state.path().to_str().unwrap()]].concat();
        let halves = [0..2_000, 2_000..recording.numbers().end].map(|half| run(&words, &recording.text_of(half)));
        assert!(halves.concat() == output, "{host:?}");
    }
}

#[test]
#[ignore = "needs Python: make test-all"]
fn the_python_example_of_the_first_release_runs_this_component() {
    // The example looks for the component two directories up.
    let tree = tempfile::tempdir().unwrap();
    let (example, dist) = (tree.path().join("examples/python"), tree.path().join("dist"));
    [&example, &dist].into_iter().try_for_each(fs::create_dir_all).unwrap();
    fs::write(dist.join("floodmark.wasm"), floodmark_host::WASM).unwrap();
    for name in ["dedup.py", "floodmark.py"] {
        fs::copy(recordings::testdata("state/python-0.1.0").join(name), example.join(name)).unwrap();
    }

    let (python, script, state) = (python(), example.join("dedup.py"), tree.path().join("state"));
    let words = [&python, script.to_str().unwrap(), state.to_str().unwrap()];
    let recording = recordings::named("captures/pg-interleaved");
    let halves = [0..2_000, 2_000..recording.numbers().end].map(|half| run(&words, &recording.text_of(half)));
    recording.assert_exact(&recording.numbers_of(&halves.concat()));
}

#[test]
#[ignore = "needs Python: make test-all"]
fn totals_in_sqlite_skip_stale_recomputes_and_end_equal_to_a_full_one() {
    let recording = recordings::named("captures/mysql-gtid");
    let orders = recording.numbers().filter(|&number| recording.record(number).topic.ends_with(".orders"));
    let report = String::from_utf8(run(&[&python(), "examples/python/totals.py"], &recording.text_of(orders))).unwrap();
    assert!(report.contains("lags most") && !report.contains("skipped 0 "), "{report}");
    assert!(report.ends_with("the totals equal a full recompute\n"), "{report}");
}
