//! The file as redb writes to it.

use std::fs::File;

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

/// redb's own backend without its locking, which would release the lock that the file already has.
#[derive(Debug)]
pub(super) struct Disk(FileBackend);

impl Disk {
    pub(super) fn new(locked: File) -> Self {
        Self(FileBackend::new(locked))
    }
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        self.0.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.0.read(offset, out)
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.0.set_len(length)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.0.sync_data()
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        self.0.write(offset, bytes)
    }
}
