//! A live pipe, and the signals that end it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::{Place, Run, inserts};

#[test]
fn a_record_comes_out_while_the_pipe_is_open_and_sigterm_commits_it() {
    let place = Place::new();
    let mut child = place.command("dedup --state s").stdin(Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    for (sent, expected) in [(inserts([1]), 1), (inserts([2]), 2), (inserts([1, 3]) + "{\"half a", 3)] {
        stdin.write_all(sent.as_bytes()).unwrap();
        let mut line = String::new();
        stdout.read_line(&mut line).unwrap();
        assert_eq!(line, inserts([expected]));
    }

    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGTERM));
    Run::from(output).says("4 records in, 3 passed");
    assert_eq!(place.run("dedup --state s", inserts([2, 3, 4])).ok().text(), inserts([4]));
}
