//! What can go wrong with a coordinate.

/// Why a coordinate could not be made, compared, read or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CoordinateError {
    /// The text is not Base64.
    #[error("the text is not a coordinate: it is not Base64: {0}")]
    NotBase64(String),
    /// The text ends too early.
    #[error("the text is not a coordinate: it is cut short in {0}")]
    Truncated(&'static str),
    /// The text holds something else than Venice writes.
    #[error("the text is not a coordinate: expected {expected} at byte {at} of its decoded form")]
    Malformed {
        /// What a coordinate has there.
        expected: &'static str,
        /// The place, counted from 0.
        at: usize,
    },
    /// The version is none of 1, 2 and 3.
    #[error("unknown coordinate version {0}; this release knows versions 1 to 3")]
    UnknownVersion(i64),
    /// The parts make no coordinate, or none that the version can hold.
    #[error("invalid coordinate: {0}")]
    Invalid(String),
    /// The two coordinates are in different partitions.
    #[error("coordinates of different partitions ({0} and {1}) cannot be compared")]
    OtherPartition(i32, i32),
    /// Only a plug-in knows the order of its positions.
    #[error("positions of types {0} and {1} cannot be compared without their plug-in")]
    PluginOrder(i32, i32),
}
