//! The program that an engineer would write in ten minutes: serde_json with borrowed fields, and a `HashSet`.
//!
//! `native-peer FORM FILE [AVRO_SCHEMA]` keeps its set in memory. `native-peer --redis FORM FILE` asks a Redis server
//! of its own instead, with pipelined `SET NX`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fmt, thread};

use anyhow::{Context, Result, bail};
use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value;
use serde::Deserialize;
use serde_json::value::RawValue;

const BUFFER_BYTES: usize = 256 << 10;
const PIPELINE: usize = 1_000;

/// A position, and a digest of the operation and the rows.
type Change = (u64, u64);

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    before: &'a RawValue,
    #[serde(borrow)]
    after: &'a RawValue,
    source: Source,
    op: &'a str,
}

#[derive(Deserialize)]
struct Source {
    lsn: u64,
}

#[derive(Deserialize)]
struct Wrapped<T> {
    payload: T,
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--redis", form, path] => with_redis(path, |line| json_change(form, line)),
        [form, path] => with_set(path, |line| json_change(form, line)),
        ["avro", path, schema] => {
            let schema = Schema::parse_str(&fs::read_to_string(schema)?)?;
            let reader = GenericDatumReader::builder(&schema).build()?;
            with_set(path, |line| avro_change(&reader, line))
        }
        _ => bail!("usage: native-peer [--redis] FORM FILE [AVRO_SCHEMA]"),
    }
}

fn with_set(path: &str, change_of: impl Fn(&[u8]) -> Result<Change>) -> Result<()> {
    let (mut input, mut output) = open(path)?;
    let (mut seen, mut line) = (HashSet::new(), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        if seen.insert(change_of(&line)?) {
            output.write_all(&line)?;
        }
        line.clear();
    }
    Ok(output.flush()?)
}

fn with_redis(path: &str, change_of: impl Fn(&[u8]) -> Result<Change>) -> Result<()> {
    let socket = format!("{path}.socket");
    let flags = ["--port", "0", "--save", "", "--unixsocket", &socket];
    let mut server = Command::new("redis-server").args(flags).stdout(Stdio::null()).spawn()?;
    let connect = |_| UnixStream::connect(&socket).inspect_err(|_| thread::sleep(Duration::from_millis(10))).ok();
    let mut requests = (0..500).find_map(connect).context("redis-server did not start")?;
    let mut replies = BufReader::new(requests.try_clone()?).lines();
    let (input, mut output) = open(path)?;
    let mut lines = input.split(b'\n').peekable();
    while lines.peek().is_some() {
        let batch = lines.by_ref().take(PIPELINE).collect::<io::Result<Vec<_>>>()?;
        let command = |line: &Vec<u8>| change_of(line).map(|(lsn, digest)| format!("SET {lsn}:{digest} 1 NX\r\n"));
        requests.write_all(batch.iter().map(command).collect::<Result<String>>()?.as_bytes())?;
        for (line, reply) in batch.iter().zip(&mut replies) {
            if reply? == "+OK" {
                output.write_all(line).and_then(|()| output.write_all(b"\n"))?;
            }
        }
    }
    requests.write_all(b"SHUTDOWN NOSAVE\r\n")?;
    // Waiting adds the server's CPU time to this program's.
    server.wait()?;
    Ok(output.flush()?)
}

fn open(path: &str) -> Result<(impl BufRead + use<>, impl Write + use<>)> {
    let output = File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?);
    Ok((BufReader::with_capacity(BUFFER_BYTES, File::open(path)?), BufWriter::with_capacity(BUFFER_BYTES, output)))
}

fn json_change(form: &str, line: &[u8]) -> Result<Change> {
    let change = |it: Envelope<'_>| (it.source.lsn, digest((it.op, it.before.get(), it.after.get())));
    Ok(match form {
        "kcat" => change(serde_json::from_str(&serde_json::from_slice::<Wrapped<String>>(line)?.payload)?),
        "schema" => change(serde_json::from_slice::<Wrapped<Envelope<'_>>>(line)?.payload),
        _ => change(serde_json::from_slice(line)?),
    })
}

fn avro_change(reader: &GenericDatumReader<'_>, line: &[u8]) -> Result<Change> {
    let Bytes(payload) = serde_json::from_slice::<Wrapped<Bytes>>(line)?.payload;
    let envelope = reader.read_value(&mut &payload[5..])?;
    let Some(Value::Long(lsn)) = field(&envelope, "source").and_then(|source| field(source, "lsn")) else {
        bail!("a record has no lsn");
    };
    let mut hasher = DefaultHasher::new();
    ["op", "before", "after"].iter().filter_map(|name| field(&envelope, name)).for_each(|it| hash(it, &mut hasher));
    Ok((lsn.cast_unsigned(), hasher.finish()))
}

fn field<'a>(record: &'a Value, name: &str) -> Option<&'a Value> {
    let Value::Record(fields) = record else { return None };
    fields
        .iter()
        .find(|field| field.0 == name)
        .map(|(_, value)| if let Value::Union(_, it) = value { it } else { value })
}

fn hash(value: &Value, hasher: &mut DefaultHasher) {
    match value {
        Value::Record(fields) => fields.iter().for_each(|(_, value)| hash(value, hasher)),
        Value::Union(_, value) => hash(value, hasher),
        Value::String(text) => text.hash(hasher),
        Value::Int(number) => number.hash(hasher),
        Value::Long(number) => number.hash(hasher),
        _ => 0u8.hash(hasher),
    }
}

fn digest(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

/// A JSON string that need not be UTF-8, as kcat prints a binary value.
struct Bytes(Vec<u8>);

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Bytes(Vec::new()))
    }
}

impl serde::de::Visitor<'_> for Bytes {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(bytes.to_vec()))
    }
}
