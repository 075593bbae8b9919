//! The newest source time that each partition of a view has applied.
