//! What a run with `--output` or `--dropped` commits beside the state.

use anyhow::{Context, Result};
use floodmark_common::state;
use floodmark_host::Filter;
use serde::{Deserialize, Serialize};

use super::file_mark::{FileMark, KnownFiles};
use super::input_mark::{KnownInputs, Place, Prefix};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Bookmark {
    pub inputs: KnownInputs,
    pub files: KnownFiles,
    /// How many records the state had judged when the inputs were last noted. If it has fewer, a topic was reset.
    pub records: u64,
}

/// Postcard stores the case's number, so new formats go last.
#[derive(Serialize, Deserialize)]
enum Stored<B> {
    First { input: FirstInput, files: Vec<FirstFile>, records: u64 },
    Second(B),
}

#[derive(Serialize, Deserialize)]
struct FirstInput {
    bytes: u64,
    lines: u64,
    hash: u128,
    checkpoints: Vec<u128>,
}

#[derive(Serialize, Deserialize)]
struct FirstFile {
    path: Vec<u8>,
    length: u64,
    ending_hash: u64,
}

impl Bookmark {
    pub fn load(filter: &mut Filter) -> Result<Self> {
        let Some(stored) = filter.instance().bookmark(state::STREAM)? else { return Ok(Self::default()) };
        match postcard::from_bytes(&stored)
            .context("the state's bookmark is another program's, or a newer release's")?
        {
            Stored::Second(bookmark) => Ok(bookmark),
            Stored::First { input, files, records } => {
                let mut bookmark = Self { records, ..Self::default() };
                let place = Place { lines: input.lines, tabs: 0, is_end: true };
                bookmark.inputs.insert(Prefix::new(input.bytes, input.hash, &input.checkpoints), place);
                let mark = |FirstFile { path, length, ending_hash }| FileMark {
                    path,
                    length,
                    ending_hash,
                    inode: None,
                    is_open: true,
                    strays: Vec::new(),
                };
                bookmark.files.update(files.into_iter().map(mark).collect());
                Ok(bookmark)
            }
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(postcard::to_stdvec(&Stored::Second(self))?)
    }
}
