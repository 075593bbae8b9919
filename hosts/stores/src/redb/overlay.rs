//! A view of a file that keeps every write in memory.
//!
//! redb writes to a database as it opens it, and repairs one that a crash left. Through an overlay
//! it can do both while the file stays as it is.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, MutexGuard, PoisonError};

use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub(super) struct Overlay(Mutex<Layers>);

#[derive(Debug)]
struct Layers {
    file: File,
    /// How much of the file has not been cut off. Zeros follow it.
    file_length: u64,
    length: u64,
    /// Offsets and bytes, oldest first. Opening writes only a few pages, so a list will do.
    writes: Vec<(u64, Vec<u8>)>,
}

impl Overlay {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self(Mutex::new(Layers { file, file_length: length, length, writes: Vec::new() })))
    }

    fn layers(&self) -> MutexGuard<'_, Layers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StorageBackend for Overlay {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.layers().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let mut layers = self.layers();
        let end = offset.saturating_add(out.len() as u64);
        if end > layers.length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let (stored, zeros) = out.split_at_mut(layers.file_length.min(end).saturating_sub(offset) as usize);
        layers.file.seek(SeekFrom::Start(offset))?;
        layers.file.read_exact(stored)?;
        zeros.fill(0);
        for (start, bytes) in &layers.writes {
            let (from, to) = (offset.max(*start), end.min(start + bytes.len() as u64));
            if from < to {
                out[(from - offset) as usize..(to - offset) as usize]
                    .copy_from_slice(&bytes[(from - start) as usize..(to - start) as usize]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        let mut layers = self.layers();
        layers.length = length;
        layers.file_length = layers.file_length.min(length);
        for (start, bytes) in &mut layers.writes {
            bytes.truncate(length.saturating_sub(*start).try_into().unwrap_or(usize::MAX));
        }
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        let mut layers = self.layers();
        layers.length = layers.length.max(offset + bytes.len() as u64);
        layers.writes.push((offset, bytes.to_vec()));
        Ok(())
    }
}
