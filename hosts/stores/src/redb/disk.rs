//! The file as redb writes to it.

use std::fs::File;

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

/// redb's own backend without its locking, which would release the lock that the file already has.
#[derive(Debug)]
pub(super) struct Disk {
    file: FileBackend,
    is_durable: bool,
}

impl Disk {
    pub(super) fn new(locked: File) -> Self {
        Self { file: FileBackend::new(locked), is_durable: true }
    }

    /// For a file that ends with the process, and so need never reach the disk.
    pub(super) fn temporary(unnamed: File) -> Self {
        Self { is_durable: false, ..Self::new(unnamed) }
    }
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.file.read(offset, out)
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.file.set_len(length)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        if self.is_durable { self.file.sync_data() } else { Ok(()) }
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        self.file.write(offset, bytes)
    }
}
