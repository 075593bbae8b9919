//! The program that a good engineer would write in an hour for this one stream. It copies no line, borrows every
//! field, and keeps a set of positions and digests.
//!
//! `native-peer FORM FILE [AVRO_SCHEMA]` keeps its set in memory. `native-peer --redis FORM FILE` asks a Redis server
//! of its own instead, with pipelined `SET NX`.

mod avro;
mod json;
mod redis;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::{env, os};

use anyhow::{Result, bail};
use hashbrown::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const BUFFER_BYTES: usize = 256 << 10;

/// A position, and a digest of the operation and the rows.
type Change = (u64, u64);

fn main() -> Result<()> {
    let (arguments, mut json): (Vec<String>, _) = (env::args().skip(1).collect(), json::Reader::default());
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--redis", form, path] => redis::filter(path, |line| json.change(form, line)),
        [form, path] => filter(path, |line| json.change(form, line)),
        ["avro", path, schema] => {
            let reader = avro::Reader::new(&fs::read_to_string(schema)?)?;
            filter(path, |line| reader.change(line))
        }
        _ => bail!("usage: native-peer [--redis] FORM FILE [AVRO_SCHEMA]"),
    }
}

fn filter(path: &str, mut change_of: impl FnMut(&[u8]) -> Result<Change>) -> Result<()> {
    let (mut seen, mut output) = (HashSet::new(), output()?);
    for_each_batch(path, |lines| {
        // Neighbours that pass are written together, which mostly spares the buffer.
        let (mut unwritten, mut start) = (0, 0);
        for end in memchr::memchr_iter(b'\n', lines).map(|at| at + 1) {
            if !seen.insert(change_of(&lines[start..end])?) {
                output.write_all(&lines[std::mem::replace(&mut unwritten, end)..start])?;
            }
            start = end;
        }
        Ok(output.write_all(&lines[unwritten..])?)
    })?;
    Ok(output.flush()?)
}

/// Gives `take` whole lines. The stream's are all short, and all end.
fn for_each_batch(path: &str, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut input, mut buffer, mut filled) = (File::open(path)?, vec![0; BUFFER_BYTES], 0);
    while let arrived @ 1.. = input.read(&mut buffer[filled..])? {
        filled += arrived;
        let whole = memchr::memrchr(b'\n', &buffer[..filled]).map_or(0, |at| at + 1);
        take(&buffer[..whole])?;
        buffer.copy_within(whole..filled, 0);
        filled -= whole;
    }
    Ok(())
}

fn output() -> Result<impl Write> {
    Ok(BufWriter::new(File::from(os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?)))
}

fn digest(parts: [&[u8]; 3]) -> u64 {
    parts.into_iter().fold(0, |seed, part| xxh3_64_with_seed(part, seed))
}
