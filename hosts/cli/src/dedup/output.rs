//! Where a run's records go.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result};

use super::exact_file::{ExactFile, FileMark};

pub enum Output {
    /// Written from its start. After a crash, the next run may write the last records again.
    Plain {
        name: String,
        file: File,
    },
    Exact(ExactFile),
}

impl Output {
    pub fn stdout() -> Result<Self> {
        Ok(Self::Plain { name: "standard output".into(), file: io::stdout().as_fd().try_clone_to_owned()?.into() })
    }

    /// With `marks`, which are those of the last commit, it goes on from there. Without, it replaces the file.
    pub fn file(path: &Path, marks: Option<&[FileMark]>) -> Result<Self> {
        let (name, is_device) = (path.display().to_string(), path.metadata().is_ok_and(|it| !it.is_file()));
        Ok(match marks.filter(|_| !is_device) {
            Some(marks) => Self::Exact(ExactFile::open(path, marks)?),
            None => Self::Plain { file: File::create(path).with_context(|| format!("cannot write to {name}"))?, name },
        })
    }

    /// Writes pieces, each of whole records.
    pub fn write(&mut self, pieces: &[&[u8]]) -> Result<()> {
        match self {
            Self::Plain { name, file } => write_all(file, pieces).with_context(|| format!("cannot write to {name}")),
            Self::Exact(file) => pieces.iter().try_for_each(|piece| file.write(piece)).and_then(|()| file.flush()),
        }
    }

    /// Makes what was written as durable as the state will be, and returns its mark if it has one.
    pub fn sync(&mut self, is_end: bool) -> Result<Option<FileMark>> {
        match self {
            Self::Plain { name, file } if file.metadata()?.is_file() => {
                file.sync_data().map(|()| None).with_context(|| format!("cannot write to {name}"))
            }
            Self::Plain { .. } => Ok(None),
            Self::Exact(file) => file.sync(is_end).map(Some),
        }
    }
}

fn write_all(file: &mut File, pieces: &[&[u8]]) -> io::Result<()> {
    let mut slices: Vec<_> = pieces.iter().filter(|piece| !piece.is_empty()).map(|piece| IoSlice::new(piece)).collect();
    let mut rest = slices.as_mut_slice();
    while !rest.is_empty() {
        match file.write_vectored(rest) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut rest, written),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}
