//! Runs the program in a directory of its own.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

pub struct Place(TempDir);

pub struct Run {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Place {
    pub fn new() -> Self {
        // A state holds its output's path, and a fixture must not hold the checkout's.
        let is_for_fixture = std::env::var_os("FLOODMARK_WRITE_FIXTURES").is_some();
        Self(tempfile::tempdir_in(if is_for_fixture { "/var/tmp" } else { env!("CARGO_TARGET_TMPDIR") }).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Stands in for a run that was killed after it had written `text`, and before it committed.
    pub fn append(&self, name: &str, text: &str) {
        File::options().append(true).open(self.path(name)).unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Waits until a file has data. The limit only turns a hang into a failure.
    #[track_caller]
    pub fn wait_for(&self, name: &str) {
        for _ in 0..12_000 {
            if fs::metadata(self.path(name)).is_ok_and(|it| it.len() > 0) {
                return;
            }
            thread::sleep(Duration::from_millis(5));
        }
        panic!("{name} stays empty");
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running { child: self.command(arguments).stdin(Stdio::piped()).spawn().unwrap() }
    }

    /// Takes the arguments with a space between each two.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_floodmark"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str, stdin: impl AsRef<[u8]>) -> Run {
        self.write("stdin", stdin);
        self.command(arguments).stdin(File::open(self.path("stdin")).unwrap()).output().unwrap().into()
    }
}

/// A run whose input is still open.
pub struct Running {
    pub child: Child,
}

impl Running {
    pub fn send(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn finish(self) -> Run {
        self.child.wait_with_output().unwrap().into()
    }

    pub fn kill(mut self) {
        self.child.kill().unwrap();
        self.finish();
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self { code: output.status.code(), stdout: output.stdout, stderr: String::from_utf8(output.stderr).unwrap() }
    }
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, message: &str) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self.says(message)
    }

    #[track_caller]
    pub fn says(self, message: &str) -> Self {
        assert!(self.stderr.contains(message), "{message:?} is not in:\n{}", self.stderr);
        self
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }
}

/// Returns lines that pass each time they are judged, so that no rule can hide a second judging.
pub fn unproven(numbers: Range<u64>) -> String {
    numbers.map(|number| format!("line {number:03}\n")).collect()
}

/// Returns `kcat -J` lines, each an insert at one of the `positions`, which is its offset too.
pub fn inserts(positions: impl IntoIterator<Item = u64>) -> String {
    let line = |lsn: u64| {
        let value = format!(r#"{{"after":{{"id":{lsn}}},"source":{{"connector":"postgresql","lsn":{lsn}}},"op":"c"}}"#);
        format!(r#"{{"topic":"orders","partition":0,"offset":{lsn},"key":"{lsn}","payload":{value:?}}}"#) + "\n"
    };
    positions.into_iter().map(line).collect()
}
