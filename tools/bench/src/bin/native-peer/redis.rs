//! Keeps the set in a Redis server, which it starts and stops.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::{Change, for_each_batch, output};

pub fn filter(path: &str, mut change_of: impl FnMut(&[u8]) -> Result<Change>) -> Result<()> {
    let socket = format!("{path}.socket");
    let flags = ["--port", "0", "--save", "", "--unixsocket", &socket];
    let mut server = Command::new("redis-server").args(flags).stdout(Stdio::null()).spawn()?;
    let connect = |_| UnixStream::connect(&socket).inspect_err(|_| thread::sleep(Duration::from_millis(10))).ok();
    let mut requests = (0..500).find_map(connect).context("redis-server did not start")?;
    let (mut replies, mut output) = (BufReader::new(requests.try_clone()?).lines(), output()?);
    for_each_batch(path, |text| {
        let ends = memchr::memchr_iter(b'\n', text).map(|at| at + 1);
        let lines = Vec::from_iter(ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end])));
        let command = |line: &&[u8]| change_of(line).map(|(lsn, digest)| format!("SET {lsn}:{digest} 1 NX\r\n"));
        requests.write_all(lines.iter().map(command).collect::<Result<String>>()?.as_bytes())?;
        for (line, reply) in lines.iter().zip(&mut replies) {
            if reply? == "+OK" {
                output.write_all(line)?;
            }
        }
        Ok(())
    })?;
    requests.write_all(b"SHUTDOWN NOSAVE\r\n")?;
    // Waiting adds the server's CPU time to this program's.
    server.wait()?;
    Ok(output.flush()?)
}
