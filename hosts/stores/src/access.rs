//! What a program means to do with a store.

/// What a program means to do with a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Be its one writer, and create it if it is absent.
    Create,
    /// Be its one writer. A file must exist.
    Write,
    /// Only read it. A file must exist.
    Read,
}
