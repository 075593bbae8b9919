//! The input of a command: a file or a pipe, read on a thread of its own.

mod chunks;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use chunks::{Chunk, Chunks, Next};

use crate::report;

pub struct Input {
    pub name: String,
    /// A second handle on it.
    pub file: File,
    pub bytes: Box<dyn Read + Send>,
}

impl Input {
    /// Opens standard input if `path` is `-` or absent.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let (name, file) = match path.filter(|&path| path != "-") {
            Some(path) => (path.display().to_string(), File::open(path)),
            None => ("standard input".into(), io::stdin().as_fd().try_clone_to_owned().map(File::from)),
        };
        let file = file.with_context(|| format!("cannot read {name}"))?;
        ensure!(!file.metadata()?.is_dir(), "cannot read {name}: it is a directory");
        if file.is_terminal() {
            report::say("reading from the terminal; name a file, or pipe records in");
        }
        Ok(Self { name, bytes: Self::bytes_of(&file)?, file })
    }

    /// Reads `file` from where it stands. A last line without an ending gets one.
    pub fn bytes_of(file: &File) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(WholeLines { file: file.try_clone()?, is_in_line: false }))
    }

    /// Returns its length, if it is a file.
    pub fn length(&self) -> Option<u64> {
        self.file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len())
    }
}

struct WholeLines {
    file: File,
    is_in_line: bool,
}

impl Read for WholeLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut length = self.file.read(buffer)?;
        if let (0, true, [first, ..]) = (length, self.is_in_line, &mut *buffer) {
            (*first, length) = (b'\n', 1);
        }
        self.is_in_line = buffer[..length].last().map_or(self.is_in_line, |&last| last != b'\n');
        Ok(length)
    }
}
