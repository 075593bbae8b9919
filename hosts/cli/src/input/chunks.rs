//! Reads and parses the input while the records before are judged.

use std::io::{ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use floodmark::dump::{Dump, Parser};

use super::Input;

/// A chunk, its batch and the component's copy of that fit a core's cache together.
const READ_BYTES: usize = 256 << 10;

/// How files begin that are no UTF-8 text, and what to do with them.
const WRONG_FORMS: [(&[u8], &str); 6] = [
    (b"\xff\xfe", "UTF-16; pipe it through `iconv -f UTF-16 -t UTF-8`"),
    (b"\xfe\xff", "UTF-16; pipe it through `iconv -f UTF-16 -t UTF-8`"),
    (b"\x1f\x8b\x08", "compressed; pipe it through `gzip -dc`"),
    (b"\xfd7zXZ\0", "compressed; pipe it through `xz -dc`"),
    (b"\x28\xb5\x2f\xfd", "compressed; pipe it through `zstd -dc`"),
    (b"PK\x03\x04", "a zip archive; pipe it through `funzip`"),
];

/// Whole records, and the text that they came from.
#[derive(Debug, Default)]
pub struct Chunk {
    buffer: Vec<u8>,
    length: usize,
    pub dump: Dump,
    /// The number of lines in the input up to this chunk's end.
    pub lines: u64,
}

impl Chunk {
    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

pub enum Next {
    Chunk(Chunk),
    /// Nothing came in the time allowed.
    Idle,
    End,
}

pub struct Chunks {
    read: Receiver<Result<Option<Chunk>>>,
    spare: Sender<Chunk>,
}

impl Chunks {
    /// Starts to read `input`, of which `lines` have been read already.
    pub fn start(input: Input, lines: u64) -> Self {
        let ((sender, read), (spare, spares)) = (mpsc::sync_channel(2), mpsc::channel());
        thread::spawn(move || {
            let outcome = read_all(input.bytes, Parser::after(lines), &sender, &spares).context(input.name);
            let _ = sender.send(outcome.map(|()| None));
        });
        Self { read, spare }
    }

    /// Returns what one read of the input gave, so that a record from a live pipe never waits for the next.
    pub fn next(&mut self, patience: Option<Duration>) -> Result<Next> {
        match self.read.recv_timeout(patience.unwrap_or(Duration::MAX)) {
            Ok(chunk) => Ok(chunk?.map_or(Next::End, Next::Chunk)),
            Err(RecvTimeoutError::Timeout) => Ok(Next::Idle),
            Err(RecvTimeoutError::Disconnected) => bail!("the thread that reads the input has failed"),
        }
    }

    /// Gives a chunk's memory back, unless a long record made it large.
    pub fn recycle(&self, chunk: Chunk) {
        if chunk.buffer.len() <= 4 * READ_BYTES {
            let _ = self.spare.send(chunk);
        }
    }
}

fn read_all(
    mut input: impl Read,
    mut parser: Parser,
    sender: &SyncSender<Result<Option<Chunk>>>,
    spares: &Receiver<Chunk>,
) -> Result<()> {
    let (mut chunk, mut filled) = (Chunk::default(), 0);
    loop {
        if chunk.buffer.len() < filled + READ_BYTES {
            chunk.buffer.resize(filled + READ_BYTES, 0);
        }
        let arrived = match input.read(&mut chunk.buffer[filled..filled + READ_BYTES]) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
            outcome => outcome?,
        };
        filled += arrived;
        let text = &chunk.buffer[..filled];
        if let Some((_, form)) = WRONG_FORMS.iter().find(|(start, _)| parser.lines() == 0 && text.starts_with(start)) {
            bail!("it is {form}");
        }
        chunk.length = parser.read(text, &mut chunk.dump)?;
        if chunk.length == 0 && arrived == 0 {
            parser.read_rest(text, &mut chunk.dump);
            chunk.length = filled;
        }
        if chunk.length == 0 && arrived == 0 {
            return Ok(());
        }
        if chunk.length > 0 {
            let mut next = spares.try_recv().unwrap_or_default();
            let rest = &text[chunk.length..];
            next.dump.clear();
            next.buffer.resize(next.buffer.len().max(rest.len()), 0);
            next.buffer[..rest.len()].copy_from_slice(rest);
            (filled, chunk.lines) = (rest.len(), parser.lines());
            if sender.send(Ok(Some(std::mem::replace(&mut chunk, next)))).is_err() {
                return Ok(());
            }
        }
    }
}
