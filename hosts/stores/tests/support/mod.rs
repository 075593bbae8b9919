//! What the tests of the stores share.

use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use floodmark_stores::{Store, Write};

/// A directory that is removed when the test ends.
pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new() -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("stores-{:x}", getrandom::u64().unwrap()));
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// A write of three large values that all hold `round`.
pub fn round(round: u32) -> Vec<Write> {
    (0..3).map(|key| (vec![key], Some(round.to_be_bytes().repeat(12_500)))).collect()
}

/// Returns the round that the store holds, and fails if it holds parts of two.
pub fn stored_round(store: &mut dyn Store) -> Option<u32> {
    let pairs = store.scan(b"", b"", 9).unwrap();
    let number = u32::from_be_bytes(*pairs.first()?.1.first_chunk().unwrap());
    assert!(pairs.into_iter().map(|(key, value)| (key, Some(value))).eq(round(number)), "a write was torn");
    Some(number)
}

/// Returns the command that runs the calling test in another process.
pub fn this_test_again() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    command
}

const WRITER_LOCATION: &str = "FLOODMARK_TEST_WRITER_LOCATION";

/// A copy of the running test, in another process, that writes round after round. Dropping it is `kill -9`.
pub struct Writer(Child, Lines<BufReader<ChildStdout>>);

impl Writer {
    /// In a process that [`Writer::start`] started, writes until killed. Elsewhere it does nothing.
    pub fn run_if_asked<S: Store>(open: impl FnOnce(&str) -> S) {
        let Ok(location) = env::var(WRITER_LOCATION) else { return };
        println!("\nopening");
        let mut store = open(&location);
        for number in 0..u32::MAX {
            store.write(round(number)).unwrap();
            println!("wrote {number}");
        }
    }

    pub fn start(location: &str) -> Self {
        let mut child = this_test_again().env(WRITER_LOCATION, location).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    pub fn wait_for(&mut self, wanted: &str) {
        assert!(self.1.any(|line| line.unwrap() == wanted), "the writer ended before it said {wanted:?}");
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
