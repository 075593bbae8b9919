//! The columns of `kafka-console-consumer`: labelled ones, then headers, key and value, each if it is switched on.

use memchr::memchr;

use crate::json::{self, number};
use crate::packed::{Batch, Slot};
use crate::record::Headers;

const NO_HEADERS: &[u8] = b"NO_HEADERS";

/// Returns a line's record, and whether it has a column for the key.
pub fn read(mut line: &[u8], batch: &mut Batch) -> (Slot, bool) {
    let mut slot = Slot::default();
    while let Some((_, rest)) = cut(line, b'\t').filter(|(column, _)| read_labelled(column, &mut slot).is_some()) {
        line = rest;
    }
    if let Some((column, rest)) = cut(line, b'\t').filter(|(column, _)| looks_like_headers(column)) {
        let start = batch.data.len();
        append_headers(column, &mut batch.data);
        (slot.headers, line) = (start..batch.data.len(), rest);
    }
    // A line that only begins with a tab is an indented value.
    let key_and_value = cut(line, b'\t').filter(|(key, _)| !key.is_empty());
    let (key, value) = key_and_value.unwrap_or((b"", line));
    slot.key = batch.append(unless_null(key));
    slot.value = batch.append(unless_null(value.trim_ascii()));
    (slot, key_and_value.is_some())
}

fn read_labelled(column: &[u8], slot: &mut Slot) -> Option<()> {
    let (label, text) = cut(column, b':').unwrap_or((column, b""));
    match label {
        b"CreateTime" | b"LogAppendTime" => slot.timestamp_ms = Some(number::signed(text)?).filter(|&time| time >= 0),
        b"Partition" => slot.partition = Some(number::unsigned(text)?.try_into().ok()?),
        b"Offset" => slot.offset = Some(number::signed(text)?),
        b"NO_TIMESTAMP" | b"Delivery" | b"Epoch" => {}
        _ => return None,
    }
    Some(())
}

/// A text key with a colon looks the same. Taking it for headers can cost proof; the opposite could cost a change.
fn looks_like_headers(column: &[u8]) -> bool {
    column == NO_HEADERS || !matches!(column, [b'{' | b'[' | b'"', ..]) && column.contains(&b':')
}

/// Nothing is escaped, so a value that is JSON is followed to its end, past its own commas.
fn append_headers(mut column: &[u8], data: &mut Vec<u8>) {
    while let Some((name, rest)) = cut(column, b':') {
        let json_end =
            if matches!(rest, [b'{' | b'[', ..]) { json::skip_value(rest, 0).unwrap_or(rest.len()) } else { 0 };
        let end = memchr(b',', &rest[json_end..]).map_or(rest.len(), |comma| json_end + comma);
        let name = name.rsplit(|&byte| byte == b',').next().unwrap_or(name);
        Headers::append(data, name, unless_null(&rest[..end]));
        column = &rest[end..];
    }
}

fn cut(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr(separator, text).map(|at| (&text[..at], &text[at + 1..]))
}

fn unless_null(text: &[u8]) -> &[u8] {
    if text == b"null" { b"" } else { text }
}
