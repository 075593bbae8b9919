//! What goes into a transform, and what comes out.

use std::fmt;
use std::sync::Arc;

use super::wire::{put_bytes, put_varint, take_bytes, take_varint};

/// A record of the input topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Its place in its partition.
    pub offset: i64,
    /// Its timestamp, which is also the module's clock while it is the current record.
    pub timestamp_ms: i64,
    /// What it carries.
    pub payload: Payload,
}

/// A record that a transform wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    /// An index into [`Settings::output_topics`](super::Settings::output_topics).
    pub topic: usize,
    /// The offset of the record that the module had read last.
    pub input_offset: i64,
    /// What it carries.
    pub payload: Payload,
}

/// A header's name and value.
pub type Header<'a> = (&'a [u8], Option<&'a [u8]>);

/// A key, a value and headers, kept as the bytes that cross the ABI: equal payloads are equal byte for byte.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Payload(Arc<[u8]>);

impl Payload {
    /// Encodes the parts. Null and empty stay apart.
    pub fn new(key: Option<&[u8]>, value: Option<&[u8]>, headers: &[Header]) -> Self {
        let mut bytes = Vec::new();
        put_bytes(&mut bytes, key);
        put_bytes(&mut bytes, value);
        put_varint(&mut bytes, headers.len() as i64);
        for &(name, value) in headers {
            put_bytes(&mut bytes, Some(name));
            put_bytes(&mut bytes, value);
        }
        Self(bytes.into())
    }

    /// Accepts the bytes if they are one whole payload and nothing more.
    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        walk(bytes, |_| ()).map(|_| Self(bytes.into()))
    }

    /// The encoded form.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The key, unless it is null.
    pub fn key(&self) -> Option<&[u8]> {
        walk(&self.0, |_| ())?.key
    }

    /// The value, unless this is a tombstone.
    pub fn value(&self) -> Option<&[u8]> {
        walk(&self.0, |_| ())?.value
    }

    /// The headers, in order.
    pub fn headers(&self) -> Vec<Header<'_>> {
        let mut headers = Vec::new();
        walk(&self.0, |header| headers.push(header));
        headers
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Payload(\"{}\")", self.0.escape_ascii())
    }
}

struct Body<'a> {
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
}

fn walk<'a>(mut bytes: &'a [u8], mut on_header: impl FnMut(Header<'a>)) -> Option<Body<'a>> {
    let body = Body { key: take_bytes(&mut bytes)?, value: take_bytes(&mut bytes)? };
    for _ in 0..u64::try_from(take_varint(&mut bytes)?).ok()? {
        on_header((take_bytes(&mut bytes)?.unwrap_or_default(), take_bytes(&mut bytes)?));
    }
    bytes.is_empty().then_some(body)
}
