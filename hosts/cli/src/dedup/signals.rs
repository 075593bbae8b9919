//! The first SIGINT or SIGTERM asks a run to commit and end. A second one ends the process at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

#[derive(Clone, Default)]
pub struct Signals {
    noted: Arc<AtomicUsize>,
    ends_at_once: Arc<AtomicBool>,
}

impl Signals {
    pub fn watch() -> Result<Self> {
        let signals = Self::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&signals.ends_at_once))?;
            signal_hook::flag::register(signal, Arc::clone(&signals.ends_at_once))?;
            signal_hook::flag::register_usize(signal, Arc::clone(&signals.noted), signal as usize)?;
        }
        Ok(signals)
    }

    pub fn has_come(&self) -> bool {
        self.noted.load(Ordering::Relaxed) != 0
    }

    /// Runs `work`, which may block, while a signal ends the process at once. Nothing may be waiting for a commit.
    pub fn unwatched<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.ends_at_once.store(true, Ordering::SeqCst);
        self.obey()?;
        let outcome = work();
        self.ends_at_once.store(false, Ordering::SeqCst);
        outcome
    }

    /// Ends the process as the signal would have, if one has come: the shell must not see a success.
    pub fn obey(&self) -> Result<()> {
        match self.noted.load(Ordering::SeqCst) {
            0 => Ok(()),
            signal => Ok(signal_hook::low_level::emulate_default_handler(signal as i32)?),
        }
    }
}
