//! An output file whose length is committed with the state.
//!
//! A run that was killed leaves a *tail* past that length. The next run does not cut it off, since its input may be
//! another one, and the tail the only copy of its changes. It compares the tail with what it would write, and skips
//! what is there. Where they differ, it keeps the tail's whole lines and appends.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::report;

/// A file is recognised by this much of its committed end, so that it can be moved.
const ENDING_BYTES: u64 = 4 << 10;
const BLOCK_BYTES: u64 = 256 << 10;

/// How a file stood at a commit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileMark {
    path: Vec<u8>,
    length: u64,
    ending_hash: u64,
}

pub struct ExactFile {
    path: PathBuf,
    full_path: PathBuf,
    writer: BufWriter<File>,
    /// The end of what this run and the committed ones have written.
    length: u64,
    /// The end of the tail, or no more than `length` once that is dealt with.
    tail_end: u64,
    /// Nothing shows that floodmark wrote what the file holds.
    may_be_foreign: bool,
}

impl ExactFile {
    pub fn open(path: &Path, marks: &[FileMark]) -> Result<Self> {
        let cannot_write = || format!("cannot write to {}", path.display());
        let full_path = std::path::absolute(path)?;
        let own_mark = marks.iter().find(|mark| mark.path == full_path.as_os_str().as_bytes());
        let is_held = |mark: &&FileMark| {
            File::open(path).and_then(|file| ending_hash(&file, mark.length)).is_ok_and(|hash| hash == mark.ending_hash)
        };
        let mark = match own_mark {
            Some(mark) if mark.length == 0 || is_held(&mark) => Some(mark),
            Some(mark) => bail!(
                "{} no longer holds the {} bytes that were committed with the state\n  \
                 put the file back; or name a new file, which gets only the records from here on; or start a new state",
                path.display(),
                mark.length
            ),
            None => marks.iter().filter(|mark| mark.length > 0).find(is_held),
        };
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
            .with_context(cannot_write)?;
        ensure!(
            !matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)),
            "{} is being written by another process",
            path.display()
        );
        // A commit must not outlive the file's name.
        let _ = full_path.parent().map(|directory| File::open(directory)?.sync_all());
        Ok(Self {
            path: path.into(),
            full_path,
            length: mark.map_or(0, |mark| mark.length),
            tail_end: file.seek(SeekFrom::End(0)).with_context(cannot_write)?,
            writer: BufWriter::with_capacity(BLOCK_BYTES as usize / 4, file),
            may_be_foreign: mark.is_none(),
        })
    }

    /// Writes whole records.
    pub fn write(&mut self, records: &[u8]) -> Result<()> {
        let rest = if self.length < self.tail_end { self.skip_tail(records)? } else { records };
        self.writer.write_all(rest).with_context(|| self.cannot_write())?;
        self.length += rest.len() as u64;
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush().with_context(|| self.cannot_write())
    }

    /// Puts all that was written on the disk, and returns the mark to commit.
    pub fn sync(&mut self, is_end: bool) -> Result<FileMark> {
        if is_end && self.length < self.tail_end {
            self.keep_tail()?;
        }
        self.flush()?;
        let file = self.writer.get_ref();
        let ending_hash = file.sync_data().and_then(|()| ending_hash(file, self.length));
        let ending_hash = ending_hash.with_context(|| self.cannot_write())?;
        Ok(FileMark { path: self.full_path.as_os_str().as_bytes().into(), length: self.length, ending_hash })
    }

    /// Returns the part of `records` that the tail does not hold already.
    fn skip_tail<'a>(&mut self, records: &'a [u8]) -> Result<&'a [u8]> {
        let tail = read(self.writer.get_ref(), self.length, self.tail_end.min(self.length + records.len() as u64))?;
        let skipped = match tail.iter().zip(records).position(|(there, ours)| there != ours) {
            None => tail.len(),
            Some(difference) => memchr::memrchr(b'\n', &records[..difference]).map_or(0, |end| end + 1),
        };
        self.length += skipped as u64;
        if skipped < tail.len() {
            self.keep_tail()?;
        }
        Ok(&records[skipped..])
    }

    /// Takes the tail's whole lines as written, and cuts off the rest.
    fn keep_tail(&mut self) -> Result<()> {
        ensure!(
            !self.may_be_foreign || self.length > 0,
            "{} holds other data, and this state has not written to it\n  remove it, or name another file",
            self.path.display()
        );
        let mut end = self.tail_end;
        while end > self.length {
            let start = end.saturating_sub(BLOCK_BYTES).max(self.length);
            let last_line_end = memchr::memrchr(b'\n', &read(self.writer.get_ref(), start, end)?);
            end = start + last_line_end.map_or(0, |at| at as u64 + 1);
            if last_line_end.is_some() {
                let (path, kept) = (self.path.display(), end - self.length);
                report::say(format_args!(
                    "warning: {path} keeps {kept} bytes from a run on other input; they may repeat"
                ));
                break;
            }
        }
        let cut = self.writer.get_ref().set_len(end).and_then(|()| self.writer.seek(SeekFrom::Start(end)));
        cut.with_context(|| self.cannot_write())?;
        (self.length, self.tail_end) = (end, end);
        Ok(())
    }

    fn cannot_write(&self) -> String {
        format!("cannot write to {}", self.path.display())
    }
}

fn ending_hash(file: &File, length: u64) -> io::Result<u64> {
    read(file, length.saturating_sub(ENDING_BYTES), length).map(|ending| xxh3_64(&ending))
}

fn read(file: &File, start: u64, end: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (end - start) as usize];
    file.read_exact_at(&mut bytes, start).map(|()| bytes)
}
