//! The place in the input that is committed with the state. An input is known by all its bytes up to that place.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::input::Input;

const FIRST_CHECKPOINT_BYTES: u64 = 16;

/// How much of an input has been judged, and what it held.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct InputMark {
    pub bytes: u64,
    pub lines: u64,
    hash: u128,
    /// The hashes of the first 16, 32, 64, … bytes, so that another input is told apart early.
    checkpoints: Vec<u128>,
}

/// Keeps the mark of an input as it is read.
#[derive(Default)]
pub struct Tracker {
    hasher: Xxh3,
    mark: InputMark,
}

impl Tracker {
    /// Skips what `mark` covers, if `input` begins with exactly that. Otherwise leaves `input` at its start.
    pub fn resume(input: &mut Input, mark: &InputMark) -> Result<Self> {
        let name = input.name.clone();
        let skipped =
            if input.length().is_some() { Self::skip_in_file(input, mark) } else { Self::skip_in_pipe(input, mark) };
        Ok(skipped
            .with_context(|| format!("cannot compare {name} with the input of the last run"))?
            .unwrap_or_default())
    }

    /// Takes the next text, which ends at the input's line number `lines`.
    pub fn advance(&mut self, mut text: &[u8], lines: u64) {
        while !text.is_empty() {
            let (head, rest) = text.split_at((self.bytes_to_checkpoint()).min(text.len() as u64) as usize);
            self.hasher.update(head);
            self.mark.bytes += head.len() as u64;
            if self.bytes_to_checkpoint() == 0 {
                self.mark.checkpoints.push(self.hasher.digest128());
            }
            text = rest;
        }
        self.mark.lines = lines;
    }

    pub fn mark(&self) -> InputMark {
        InputMark { hash: self.hasher.digest128(), ..self.mark.clone() }
    }

    fn bytes_to_checkpoint(&self) -> u64 {
        (FIRST_CHECKPOINT_BYTES << self.mark.checkpoints.len()) - self.mark.bytes
    }

    fn skip_in_file(input: &mut Input, mark: &InputMark) -> io::Result<Option<Self>> {
        let start = input.file.stream_position()?;
        let skipped = Self::skip(&mut input.bytes, mark, &mut io::sink())?;
        if skipped.is_none() {
            input.file.seek(io::SeekFrom::Start(start))?;
            input.bytes = Input::bytes_of(&input.file)?;
        }
        Ok(skipped)
    }

    /// A pipe cannot go back, so what it gave is kept in a temporary file until it is known to be the same.
    fn skip_in_pipe(input: &mut Input, mark: &InputMark) -> io::Result<Option<Self>> {
        let mut spool: File = tempfile::tempfile()?;
        let skipped = Self::skip(&mut input.bytes, mark, &mut spool)?;
        if skipped.is_none() {
            spool.rewind()?;
            input.bytes = Box::new(spool.chain(std::mem::replace(&mut input.bytes, Box::new(io::empty()))));
        }
        Ok(skipped)
    }

    fn skip(input: &mut impl Read, mark: &InputMark, copy: &mut impl Write) -> io::Result<Option<Self>> {
        let (mut tracker, mut buffer) = (Self::default(), vec![0; 256 << 10]);
        while tracker.mark.bytes < mark.bytes {
            let wanted = (mark.bytes - tracker.mark.bytes).min(buffer.len() as u64) as usize;
            let arrived = input.read(&mut buffer[..wanted])?;
            copy.write_all(&buffer[..arrived])?;
            tracker.advance(&buffer[..arrived], mark.lines);
            if arrived == 0 || !mark.checkpoints.starts_with(&tracker.mark.checkpoints) {
                return Ok(None);
            }
        }
        Ok((tracker.hasher.digest128() == mark.hash).then_some(tracker))
    }
}
