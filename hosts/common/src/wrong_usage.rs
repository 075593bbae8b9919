//! The error for which the program exits with 2.

/// A mistake in the command line that clap cannot see. The program exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongUsage(pub String);

impl WrongUsage {
    /// Takes the message of any error.
    pub fn from_error(error: impl ToString) -> Self {
        Self(error.to_string())
    }
}
