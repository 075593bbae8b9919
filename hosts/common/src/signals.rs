//! The first SIGINT or SIGTERM asks the program to commit and end. A second signal ends the process at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};

/// The number of the signal that has come, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static NEXT_SIGNAL_KILLS: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The error of [`check`].
#[derive(Debug, thiserror::Error)]
#[error("stopped by a signal")]
pub struct Stopped;

/// Installs the handlers. Call it once.
pub fn watch() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&NEXT_SIGNAL_KILLS))?;
        signal_hook::flag::register(signal, Arc::clone(&NEXT_SIGNAL_KILLS))?;
        signal_hook::flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize)?;
    }
    Ok(())
}

/// Says whether a signal has come.
pub fn has_come() -> bool {
    RECEIVED.load(Ordering::Relaxed) != 0
}

/// Fails with [`Stopped`] once a signal has come.
pub fn check() -> Result<()> {
    ensure!(!has_come(), Stopped);
    Ok(())
}

/// Runs `work`, which may block, while a signal ends the process at once. Nothing may be waiting for a commit.
pub fn unwatched<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    NEXT_SIGNAL_KILLS.store(true, Ordering::SeqCst);
    obey()?;
    let outcome = work();
    NEXT_SIGNAL_KILLS.store(false, Ordering::SeqCst);
    outcome
}

/// Ends the process as the signal would have, if a signal has come: the shell must not see a success.
pub fn obey() -> Result<()> {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => Ok(()),
        signal => Ok(signal_hook::low_level::emulate_default_handler(signal as i32)?),
    }
}
