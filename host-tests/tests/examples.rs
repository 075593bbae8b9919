//! Runs the example in Rust. `host-tests/packages/` runs the others.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use floodmark_simulator::recordings;

#[test]
#[ignore = "needs the example to be built: make test-all"]
fn the_rust_example_is_exact_across_a_restart() {
    let (recording, home) = (recordings::named("captures/pg-interleaved"), tempfile::tempdir().unwrap());
    let run = |numbers| {
        fs::write(home.path().join("dump"), recording.text_of(numbers)).unwrap();
        let mut command = Command::new(floodmark_builder::root().join("target/release/floodmark-example"));
        command.arg(home.path().join("state")).stdin(File::open(home.path().join("dump")).unwrap());
        let output = command.stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success());
        output.stdout
    };
    let halves = [0..2_000, 2_000..recording.numbers().end].map(run);
    recording.assert_exact(&recording.numbers_of(&halves.concat()));
}
