//! SIGTERM and SIGINT ask the relay to stop between two batches. A second one ends it at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};

static HAS_COME: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

#[derive(Debug, thiserror::Error)]
#[error("stopped by a signal")]
pub struct Stopped;

pub fn watch() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&HAS_COME))?;
        signal_hook::flag::register(signal, Arc::clone(&HAS_COME))?;
    }
    Ok(())
}

/// Fails with [`Stopped`] once a signal has come.
pub fn check() -> Result<()> {
    ensure!(!HAS_COME.load(Ordering::Relaxed), Stopped);
    Ok(())
}
