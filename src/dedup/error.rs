//! What can go wrong in a filter. No record causes an error.

use crate::store::{StateError, StoreError};

/// Why a filter could not open, judge or commit.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A setting is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The stored state is sound, but unsafe to use with these settings.
    #[error("{0}")]
    Conflict(String),
    /// The state could not be read or written.
    #[error(transparent)]
    State(#[from] StateError),
}

impl From<StoreError> for Error {
    fn from(cause: StoreError) -> Self {
        Self::State(cause.into())
    }
}
