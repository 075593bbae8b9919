//! One running instance of a transform.
//!
//! A module's `_start` never returns: it asks for batches in a loop. So it runs on a thread of its own, and parks
//! inside `read_batch_header` between batches, where the broker would suspend its stack.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use wasmtime::Store;

use super::imports::Host;
use super::transform::flatten;
use super::{Record, Settings, Transform, Written};

/// One write to standard output or error, cut to the broker's 1 KiB.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogLine {
    /// Which of the two it went to.
    pub level: Level,
    /// The text, with its line ending if it had one.
    pub text: String,
}

/// The level of a [`LogLine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Standard output.
    Info,
    /// Standard error.
    Warn,
}

/// What a module has cost, up to the end of its last whole batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// The largest size of its linear memory.
    pub peak_memory_bytes: usize,
    /// Fuel burnt on batches: about one unit an instruction, and the same on every machine.
    pub fuel: u64,
    /// Time spent on batches, with the imports' work but without the hand-over between threads.
    pub busy: Duration,
}

impl Usage {
    pub(super) fn absorb(&mut self, other: Usage) {
        self.peak_memory_bytes = self.peak_memory_bytes.max(other.peak_memory_bytes);
        self.fuel += other.fuel;
        self.busy += other.busy;
    }
}

/// What a module did between two stops.
#[derive(Default)]
pub(super) struct Report {
    pub written: Vec<Written>,
    pub logs: Vec<LogLine>,
    pub usage: Usage,
    pub failure: Option<anyhow::Error>,
}

/// An instance of a transform, waiting for its next batch. Dropping it stops it.
pub struct Vm {
    // Dropped before `_thread`: closing this channel is what ends the thread.
    batches: Sender<Vec<Record>>,
    reports: Receiver<Report>,
    logs: Vec<LogLine>,
    usage: Usage,
    _thread: JoinOnDrop,
}

impl Vm {
    /// Starts an instance with empty memory, and runs it until it asks for a batch.
    ///
    /// # Errors
    ///
    /// If a deploy would refuse the settings, or the module traps or exits. The error quotes the module's log.
    pub fn start(transform: &Transform, settings: &Settings) -> Result<Self> {
        settings.check()?;
        let (batches, batch_source) = mpsc::channel();
        let (report_sink, reports) = mpsc::channel();
        let (transform, host) = (transform.clone(), Host::new(settings.clone(), batch_source, report_sink));
        let thread = JoinOnDrop(Some(thread::spawn(move || live(&transform, host))));
        let mut vm = Self { batches, reports, logs: Vec::new(), usage: Usage::default(), _thread: thread };
        vm.await_report()?;
        Ok(vm)
    }

    /// Hands the module one batch of one partition, and returns what it wrote.
    ///
    /// # Errors
    ///
    /// If the module traps or exits, after which the VM takes no more batches. The error quotes the batch's log.
    pub fn transform(&mut self, batch: &[Record]) -> Result<Vec<Written>> {
        ensure!(batch.is_sorted_by(|a, b| a.offset < b.offset), "the offsets of a batch must rise");
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        self.batches.send(batch.to_vec()).ok().context(STOPPED)?;
        self.await_report()
    }

    /// Everything that the module has logged.
    pub fn logs(&self) -> &[LogLine] {
        &self.logs
    }

    /// What the module has cost so far.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    fn await_report(&mut self) -> Result<Vec<Written>> {
        let Report { written, logs, usage, failure } = self.reports.recv().ok().context(STOPPED)?;
        self.usage.absorb(usage);
        self.logs.extend_from_slice(&logs);
        let Some(failure) = failure else { return Ok(written) };
        let quoted: String = logs.iter().map(|line| format!("\n  log: {}", line.text.trim_end())).collect();
        Err(anyhow!("{failure}{quoted}"))
    }
}

const STOPPED: &str = "the VM has stopped";

fn live(transform: &Transform, host: Host) {
    let fuel = host.settings.fuel_per_record();
    let mut store = Store::new(transform.linked.module().engine(), host);
    store.limiter(|host| &mut host.limits);
    let ending = store.set_fuel(fuel).and_then(|()| {
        let instance = transform.linked.instantiate(&mut store)?;
        store.data_mut().memory = instance.get_memory(&mut store, "memory");
        instance.get_typed_func::<(), ()>(&mut store, "_start")?.call(&mut store, ())
    });
    let host = store.data_mut();
    host.report.failure = Some(ending.map_or_else(flatten, |()| anyhow!("the module returned from `_start`")));
    host.send_report();
}

struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        if let Some(thread) = self.0.take() {
            // A panic there has already shown itself, as a VM that stopped.
            let _ = thread.join();
        }
    }
}
