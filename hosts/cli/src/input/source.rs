//! Finds and opens an input: a file, a pipe or standard input.

use std::fs::{File, Metadata};
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use floodmark_common::report;

use crate::stdio::stdin;

/// An input that is there, and not open yet: a run may have more inputs than it can keep open.
pub struct Source {
    pub name: String,
    pub metadata: Metadata,
    /// None for standard input.
    path: Option<PathBuf>,
}

impl Source {
    /// Means standard input if `path` is `-` or absent.
    pub fn find(path: Option<&Path>) -> Result<Self> {
        let path = path.filter(|&path| path != "-");
        let (name, metadata) = match path {
            Some(path) => (path.display().to_string(), path.metadata()),
            None => ("standard input".into(), stdin().and_then(|file| file.metadata())),
        };
        let metadata = metadata.with_context(|| format!("cannot read {name}"))?;
        ensure!(!metadata.is_dir(), "cannot read {name}: it is a directory");
        let source = Self { name, metadata, path: path.map(Into::into) };
        // A file that may not be read is refused before anything is written. Opening a pipe would wait for its writer.
        if source.metadata.is_file() {
            source.open()?;
        }
        Ok(source)
    }

    /// Returns the input's length, if the input is a file.
    pub fn length(&self) -> Option<u64> {
        self.metadata.is_file().then_some(self.metadata.len())
    }

    pub fn open(&self) -> Result<Input> {
        let file = self.path.as_ref().map_or_else(stdin, File::open);
        let file = file.with_context(|| format!("cannot read {}", self.name))?;
        if file.is_terminal() {
            report::say("reading from the terminal; name a file, or pipe records in");
        }
        Ok(Input { name: self.name.clone(), bytes: Box::new(file.try_clone()?), file })
    }
}

pub struct Input {
    pub name: String,
    /// A second handle on the input, which shares the position of `bytes`.
    pub file: File,
    pub bytes: Box<dyn Read + Send>,
}

impl Input {
    /// Returns the input's length, if the input is a file.
    pub fn length(&self) -> Option<u64> {
        self.file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len())
    }
}
