//! Runs a program, and takes its CPU time, wall time and peak memory from the kernel.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// Stands for a list of lines.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Digest {
    pub lines: u64,
    pub bytes: u64,
    hash: u64,
}

impl Digest {
    pub fn add(&mut self, line: &[u8]) {
        let mut hasher = DefaultHasher::new();
        hasher.write_u64(self.hash);
        hasher.write(line);
        *self = Self { lines: self.lines + 1, bytes: self.bytes + line.len() as u64, hash: hasher.finish() };
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Cost {
    /// User and system time, over all threads and children.
    pub cpu_s: f64,
    pub wall_s: f64,
    pub peak_mb: f64,
}

/// Runs `command` with its output thrown away.
pub fn timed(mut command: Command) -> Result<Cost> {
    let start = Instant::now();
    let child = spawn(command.stdout(Stdio::null()))?;
    wait(&command, child, start)
}

/// Runs `command`, and digests its output. The cost includes that of writing to a pipe.
pub fn checked(command: Command) -> Result<(Cost, Digest)> {
    checked_if(command, |_| true)
}

/// The same, for the lines that `counts` takes.
pub fn checked_if(mut command: Command, mut counts: impl FnMut(&[u8]) -> bool) -> Result<(Cost, Digest)> {
    let start = Instant::now();
    let mut child = spawn(command.stdout(Stdio::piped()))?;
    let mut output = BufReader::with_capacity(1 << 16, child.stdout.take().context("its output is piped")?);
    let (mut digest, mut line) = (Digest::default(), Vec::new());
    while output.read_until(b'\n', &mut line)? > 0 {
        if counts(&line) {
            digest.add(&line);
        }
        line.clear();
    }
    Ok((wait(&command, child, start)?, digest))
}

/// Runs `command` between two pipes. `feed` writes its input, and returns how many bytes must come out.
pub fn fed(mut command: Command, feed: impl FnOnce(ChildStdin) -> Result<u64>) -> Result<Cost> {
    let start = Instant::now();
    let mut child = spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
    let (input, mut output) = child.stdin.take().zip(child.stdout.take()).context("its ends are piped")?;
    let reader = thread::spawn(move || io::copy(&mut output, &mut io::sink()));
    let (wanted, cost) = (feed(input)?, wait(&command, child, start)?);
    let written = reader.join().expect("copying does not panic")?;
    ensure!(written == wanted, "{command:?} wrote {written} bytes, and the changes have {wanted}");
    Ok(cost)
}

fn spawn(command: &mut Command) -> Result<Child> {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only hands free memory back to the system.
    unsafe {
        libc::malloc_trim(0)
    };
    // On Linux a child's peak memory starts at its parent's peak, so bring that down to the present size.
    let _ = std::fs::write("/proc/self/clear_refs", "5");
    command.stderr(Stdio::null()).spawn().with_context(|| format!("cannot run {command:?}"))
}

fn wait(command: &Command, child: Child, start: Instant) -> Result<Cost> {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, both pointers are to live values, and nothing else waits for this child.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage), usage)
    };
    ensure!(waited > 0 && status == 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let peak_bytes = usage.ru_maxrss as f64 * if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    let cpu_s = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    Ok(Cost { cpu_s, wall_s: start.elapsed().as_secs_f64(), peak_mb: peak_bytes / 1e6 })
}
