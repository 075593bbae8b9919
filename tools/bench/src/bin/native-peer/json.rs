//! serde_json with borrowed fields. sonic-rs is no faster on these records.

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Change, digest};

const PAYLOAD: &[u8] = br#","payload":"#;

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

#[derive(Default)]
pub struct Reader {
    /// The last record up to its payload.
    schema: Vec<u8>,
}

/// Returns a wrapper's last member, without parsing those before it.
pub fn payload(line: &[u8]) -> Result<&[u8]> {
    static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(PAYLOAD));
    let start = FINDER.find(line).context("a record has no payload")? + PAYLOAD.len();
    Ok(&line[start..line.len() - "}\n".len()])
}

impl Reader {
    pub fn change(&mut self, form: &str, line: &[u8]) -> Result<Change> {
        let text: Cow<'_, str> = match form {
            "kcat" => serde_json::from_slice::<String>(payload(line)?)?.into(),
            "schema" => str::from_utf8(self.without_schema(line)?)?.into(),
            _ => str::from_utf8(line)?.into(),
        };
        let Envelope { before, after, source, op } = serde_json::from_str(&text)?;
        Ok((source.lsn, digest([op, before.get(), after.get()].map(str::as_bytes))))
    }

    fn without_schema<'a>(&mut self, line: &'a [u8]) -> Result<&'a [u8]> {
        let end = line.len() - "}\n".len();
        if self.schema.is_empty() || !line.starts_with(&self.schema) {
            self.schema = line[..end - payload(line)?.len()].into();
        }
        Ok(&line[self.schema.len()..end])
    }
}
