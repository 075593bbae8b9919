//! How an output file stood at a commit, and how it is recognised afterwards.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::strays::Stretch;

/// A file is recognised by this much of its committed end, so that it can be moved.
const ENDING_BYTES: u64 = 4 << 10;
/// The most files that a state knows beside those of its last run.
const MAX_FORMER_FILES: usize = 1_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileMark {
    pub path: Vec<u8>,
    pub length: u64,
    pub ending_hash: u64,
    /// The first format of the bookmark has none.
    pub inode: Option<u64>,
    /// The run had not ended, and so may have written more.
    pub is_open: bool,
    pub strays: Vec<Stretch>,
}

impl FileMark {
    pub fn is_at(&self, full_path: &Path) -> bool {
        self.path == full_path.as_os_str().as_bytes()
    }

    /// Says whether `file` holds the committed bytes, of which there must be some.
    fn is_held_by(&self, file: &File) -> bool {
        self.length > 0 && ending_hash(file, self.length).is_ok_and(|hash| hash == self.ending_hash)
    }

    /// Returns the file that a rotation has made of this one: `clean.jsonl.1` or `clean-20260301.jsonl`, beside it.
    pub fn find_rotated(&self, full_path: &Path) -> Option<File> {
        let stem = full_path.file_stem()?.as_bytes();
        let entries = fs::read_dir(full_path.parent()?).ok()?.flatten();
        let namesakes = entries.filter(|it| it.file_name().as_bytes().starts_with(stem) && it.path().is_file());
        namesakes.filter_map(|it| File::open(it.path()).ok()).find(|file| {
            let is_same_file = file.metadata().is_ok_and(|it| self.inode == Some(it.ino()));
            self.is_held_by(file) || (self.length == 0 && self.is_open && is_same_file)
        })
    }
}

/// The files that a state has written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct KnownFiles {
    pub of_last_run: Vec<FileMark>,
    /// The oldest comes first.
    former: Vec<FileMark>,
}

impl KnownFiles {
    pub fn at(&self, full_path: &Path) -> Option<&FileMark> {
        self.newest_first().find(|mark| mark.is_at(full_path))
    }

    /// Returns the mark that proves a file with data to be the state's own. All that floodmark writes to such a file
    /// begins with `signature`.
    pub fn recognise(&self, file: &File, full_path: &Path, signature: &[u8]) -> io::Result<Option<&FileMark>> {
        let found = file.metadata()?;
        let mut beginning = vec![0; signature.len().min(found.len() as usize)];
        file.read_exact_at(&mut beginning, 0)?;
        let was_begun = |mark: &FileMark| {
            let is_same_file = mark.inode.is_none_or(|inode| inode == found.ino());
            mark.length == 0 && mark.is_open && is_same_file && signature.starts_with(&beginning)
        };
        // A raw dump can begin with all that was committed, so under another name the bytes alone prove too little.
        let was_moved =
            |mark: &&FileMark| (mark.inode == Some(found.ino()) || mark.length == found.len()) && mark.is_held_by(file);
        let own = self.at(full_path).filter(|mark| mark.is_held_by(file) || was_begun(mark));
        Ok(own.or_else(|| self.newest_first().find(was_moved)))
    }

    pub fn update(&mut self, marks: Vec<FileMark>) {
        self.former.append(&mut self.of_last_run);
        self.former.retain(|former| marks.iter().all(|mark| mark.path != former.path));
        self.former.drain(..self.former.len().saturating_sub(MAX_FORMER_FILES));
        self.of_last_run = marks;
    }

    fn newest_first(&self) -> impl Iterator<Item = &FileMark> {
        self.of_last_run.iter().chain(self.former.iter().rev())
    }
}

pub fn ending_hash(file: &File, length: u64) -> io::Result<u64> {
    let mut ending = vec![0; length.min(ENDING_BYTES) as usize];
    file.read_exact_at(&mut ending, length.saturating_sub(ENDING_BYTES))?;
    Ok(xxh3_64(&ending))
}
