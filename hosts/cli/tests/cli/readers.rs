//! Only what the reader of a pipe or a socket has taken is committed.

use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::support::{Place, Run, inserts};

fn pipe_and_socket() -> [(Box<dyn Read>, OwnedFd); 2] {
    let ((pipe_reader, pipe), (socket_reader, socket)) = (io::pipe().unwrap(), UnixStream::pair().unwrap());
    [(Box::new(pipe_reader), pipe.into()), (Box::new(socket_reader), socket.into())]
}

/// Does as `head` does: it fills its buffer, uses some lines, and closes.
fn head(place: &Place, command: &str, (reader, writer): (Box<dyn Read>, OwnedFd), lines: usize) -> (String, Run) {
    let child = place.command(command).stdout(writer).spawn().unwrap();
    let used = BufReader::with_capacity(1 << 20, reader).lines().take(lines).map(|line| line.unwrap() + "\n").collect();
    (used, child.wait_with_output().unwrap().into())
}

#[test]
fn what_a_reader_leaves_or_throws_away_comes_again() {
    for (records, lines) in [(1, 0), (2, 1), (30, 0), (30, 1), (30, 29), (5_000, 1), (5_000, 4_999)] {
        for ends in pipe_and_socket() {
            let place = Place::new();
            place.write("dump", inserts(1..=records));
            let (_, run) = head(&place, "dedup dump --state s", ends, lines);
            run.fails(1, "its reader closed it before it had taken everything");
            let again = place.run("dedup dump --state s", "").ok();
            assert!(again.text().ends_with(&inserts(lines as u64 + 1..=records)), "{lines} of {records}");
        }
    }
}

#[test]
fn a_reader_that_takes_every_line_has_them_all_committed() {
    for (records, lines) in [(1, 1), (30, 30), (30, usize::MAX), (5_000, usize::MAX)] {
        for ends in pipe_and_socket() {
            let place = Place::new();
            place.write("dump", inserts(1..=records));
            let (used, run) = head(&place, "dedup dump --state s", ends, lines);
            run.ok();
            assert!(used == inserts(1..=records));
            let status = place.run("status --state s", "").ok();
            assert!(status.text().contains(&format!("at offset {records}\n")), "{}", status.text());
        }
    }
}

#[test]
fn every_record_of_a_burst_comes_out_while_the_input_stays_open() {
    let place = Place::new();
    let mut running = place.start("dedup --state s");
    running.send(&inserts(1..=30));
    assert_eq!(BufReader::new(running.child.stdout.as_mut().unwrap()).lines().take(30).count(), 30);
    running.finish().ok();
}

#[test]
fn a_signal_commits_nothing_that_is_unread_and_leaves_whole_lines() {
    let place = Place::new();
    let mut running = place.start("dedup --state s");
    running.send(&inserts(1..=3));
    let mut output = vec![0; 1];
    running.child.stdout.as_mut().unwrap().read_exact(&mut output).unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", running.child.id())]).status().unwrap().success());
    assert_eq!(running.child.wait().unwrap().signal(), Some(libc::SIGTERM));
    output.extend(running.finish().says("not committed").stdout);
    assert_eq!(output, inserts(1..=3).as_bytes());
    assert_eq!(place.run("dedup --state s", inserts(1..=3)).ok().text(), inserts(1..=3));
}

#[test]
fn suppress_advances_no_watermark_whose_line_was_thrown_away() {
    for ends in pipe_and_socket() {
        let place = Place::new();
        place.write(
            "changes",
            [1, 2, 3].map(|time| format!("{{\"source_ts\":{time},\"partitions\":[[1]]}}\n")).concat(),
        );
        head(&place, "suppress changes --view v --state s", ends, 1).1.fails(1, "its reader closed it");
        assert_eq!(place.run("suppress changes --view v --state s", "").ok().text(), place.text("changes"));
        assert_eq!(place.run("oldest --view v --state s", "").ok().text(), "3\n");
    }
}
