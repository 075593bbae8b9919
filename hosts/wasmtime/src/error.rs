//! Why a call failed.

use floodmark_stores::StoreError;

use crate::bindings::floodmark::cdc::types as wit;

/// Why a call failed. Each message names the cause and the place.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument or a setting is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The store failed.
    #[error("{0}")]
    Store(String),
    /// The stored state is damaged, or has a newer format. It was left as it is.
    #[error("{0}")]
    State(String),
    /// The stored state is sound, but unsafe to use with these settings.
    #[error("{0}")]
    Conflict(String),
    /// The component needed more memory than it may have. The instance takes no more calls.
    #[error("the component needs more than its limit of {} MiB of memory", .limit_bytes >> 20)]
    OutOfMemory {
        /// The limit.
        limit_bytes: usize,
    },
    /// wasmtime could not load the component, or it trapped. The instance takes no more calls.
    #[error("the component failed: {0}")]
    Runtime(String),
}

impl Error {
    pub(crate) fn runtime(cause: wasmtime::Error) -> Self {
        Self::Runtime(format!("{cause:#}"))
    }
}

impl From<wit::Error> for Error {
    fn from(error: wit::Error) -> Self {
        match error {
            wit::Error::Invalid(message) => Self::Invalid(message),
            wit::Error::Store(message) => Self::Store(message),
            wit::Error::State(message) => Self::State(message),
            wit::Error::Conflict(message) => Self::Conflict(message),
        }
    }
}

impl From<StoreError> for Error {
    fn from(StoreError(message): StoreError) -> Self {
        Self::Store(message)
    }
}
