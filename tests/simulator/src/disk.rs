//! A store and an output that fail where they are told to.

use std::sync::{Arc, Mutex, MutexGuard};

use floodmark::store::{MemoryStore, Pair, Store, StoreError, Write};

/// One step that goes wrong. A *step* is a call of the store or a write of output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    /// The number of steps before it.
    pub step: usize,
    /// How many of a write's parts take effect all the same, modulo one more than it has.
    pub applied: usize,
    /// What the host does then.
    pub recovery: Recovery,
}

/// What a host does after a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// It rolls the filter back, and goes on.
    Rollback,
    /// It has crashed, and opens the filter again.
    Restart,
    /// It opens the filter with another window.
    Resize(u32),
    /// It opens the filter with another history.
    ResizeHistory(u64),
    /// It opens the filter with the strategy `full`, if it had `window`.
    GoFull,
    /// Its state is gone. Only for [`Host::Replayed`](crate::Host::Replayed); others restart.
    Amnesia,
    /// A second filter with its own state takes over, until the next handover. Likewise.
    Handover,
}

/// The store that a subject is given. Clones share it, so that it outlives a crash.
#[derive(Debug, Clone)]
pub struct Disk(Arc<Mutex<DiskState>>);

#[derive(Debug, Default)]
pub(crate) struct DiskState {
    pub pairs: MemoryStore,
    pub is_atomic: bool,
    pub faults: Vec<Fault>,
    /// The number of parts in each step so far. A read has none.
    pub steps: Vec<usize>,
    /// A fault has struck, and the host has yet to recover.
    pub pending: Option<Recovery>,
}

impl Disk {
    pub(crate) fn new(is_atomic: bool, faults: Vec<Fault>) -> Self {
        Self(Arc::new(Mutex::new(DiskState { is_atomic, faults, ..DiskState::default() })))
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, DiskState> {
        self.0.lock().expect("no step panics")
    }
}

impl DiskState {
    /// Takes a step of so many parts. Returns how many take effect, and the step's outcome.
    pub fn step(&mut self, parts: usize) -> (usize, Result<(), StoreError>) {
        let fault = self.faults.iter().find(|fault| fault.step == self.steps.len());
        self.steps.push(parts);
        let Some(fault) = fault else { return (parts, Ok(())) };
        self.pending = Some(fault.recovery);
        (fault.applied % (parts + 1), Err(StoreError("a simulated fault".into())))
    }
}

impl Store for Disk {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let mut state = self.state();
        state.step(0).1?;
        state.pairs.get(keys)
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        let mut state = self.state();
        state.step(0).1?;
        state.pairs.scan(prefix, start, limit)
    }

    fn write(&mut self, mut batch: Vec<Write>) -> Result<(), StoreError> {
        let mut state = self.state();
        let parts = if state.is_atomic { 1 } else { batch.len() };
        let (applied, outcome) = state.step(parts);
        if applied < parts {
            batch.truncate(applied);
        }
        state.pairs.write(batch)?;
        outcome
    }
}
