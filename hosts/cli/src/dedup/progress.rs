//! One line on a terminal that says how far a run has come.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use floodmark_common::report::ERASE_LINE;
use floodmark_host::dedup::{Counters, Reason};

const INTERVAL: Duration = Duration::from_millis(200);

pub struct Progress {
    /// When to draw next. None if there is no terminal, or the records go to it.
    due: Option<Instant>,
    total_bytes: Option<u64>,
    read_bytes: u64,
}

impl Progress {
    pub fn new(total_bytes: Option<u64>, writes_to_stdout: bool) -> Self {
        let is_shown = io::stderr().is_terminal() && !(writes_to_stdout && io::stdout().is_terminal());
        Self {
            due: is_shown.then(|| Instant::now() + INTERVAL),
            total_bytes: total_bytes.filter(|&total| total > 0),
            read_bytes: 0,
        }
    }

    pub fn add(&mut self, read_bytes: u64) {
        self.read_bytes += read_bytes;
    }

    pub fn show(&mut self, counters: &Counters) {
        let Some(due) = self.due.as_mut().filter(|due| **due <= Instant::now()) else { return };
        *due = Instant::now() + INTERVAL;
        let share = self.total_bytes.map(|total| format!("{}%, ", (100 * self.read_bytes / total).min(100)));
        let (records, passed) = (counters.records(|_| true), counters.records(Reason::passes));
        let line =
            format!("{ERASE_LINE}{}{records} records in, {} dropped", share.unwrap_or_default(), records - passed);
        let _ = io::stderr().write_all(line.as_bytes());
    }
}
