//! The functions that a module may import, one file for each import module, and the state behind them.

pub(super) mod registry;
pub(super) mod transform;
mod wasi;

use std::mem;
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender};

use wasmtime::{Caller, Engine, Linker, Memory, Result, StoreLimits, StoreLimitsBuilder, format_err};

use super::vm::Report;
use super::{Record, Settings};

/// The broker allows a table 128 KiB of pointers.
const MAX_TABLE_ELEMENTS: usize = (128 << 10) / 8;

pub(super) fn linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    transform::link(&mut linker)?;
    registry::link(&mut linker)?;
    wasi::link(&mut linker)?;
    Ok(linker)
}

/// The broker's side of one VM.
pub(super) struct Host {
    pub settings: Settings,
    pub limits: StoreLimits,
    pub memory: Option<Memory>,
    pub report: Report,
    batches: Receiver<Vec<Record>>,
    reports: Sender<Report>,
    batch: Option<transform::Batch>,
    /// The fuel that the module had when it was last metered.
    metered_fuel: u64,
    wall_clock_ms: i64,
    monotonic_clock_ms: i64,
}

impl Host {
    pub fn new(settings: Settings, batches: Receiver<Vec<Record>>, reports: Sender<Report>) -> Self {
        let limits = StoreLimitsBuilder::new()
            .memory_size(settings.memory_limit_bytes)
            .table_elements(MAX_TABLE_ELEMENTS)
            .tables(1)
            .build();
        Self {
            settings,
            limits,
            memory: None,
            report: Report::default(),
            batches,
            reports,
            batch: None,
            metered_fuel: 0,
            wall_clock_ms: 0,
            monotonic_clock_ms: 0,
        }
    }

    pub fn send_report(&mut self) {
        // Nobody listens once the VM has been dropped, and then nobody needs the report.
        let _ = self.reports.send(mem::take(&mut self.report));
    }
}

/// A module's linear memory. An access out of bounds traps, as it does in the broker.
struct Guest<'a>(&'a mut [u8]);

impl Guest<'_> {
    fn range(&self, address: u32, len: usize) -> Result<Range<usize>> {
        let start = address as usize;
        let end = start.checked_add(len).filter(|&end| end <= self.0.len());
        end.map(|end| start..end).ok_or_else(|| format_err!("{len} bytes at {address} lie outside the module's memory"))
    }

    fn bytes(&self, address: u32, len: u32) -> Result<&[u8]> {
        Ok(&self.0[self.range(address, len as usize)?])
    }

    fn bytes_mut(&mut self, address: u32, len: usize) -> Result<&mut [u8]> {
        let range = self.range(address, len)?;
        Ok(&mut self.0[range])
    }

    fn put(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.bytes_mut(address, bytes.len()).map(|place| place.copy_from_slice(bytes))
    }
}

fn split<'a>(caller: &'a mut Caller<'_, Host>) -> Result<(Guest<'a>, &'a mut Host)> {
    // A start function can call an import before the VM has looked the memory up.
    let memory = caller.data().memory.or_else(|| caller.get_export("memory")?.into_memory());
    let (bytes, host) = memory.ok_or_else(|| format_err!("the module exports no memory"))?.data_and_store_mut(caller);
    Ok((Guest(bytes), host))
}
