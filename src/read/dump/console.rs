//! The columns of `kafka-console-consumer`: labelled ones, then headers, key and value, each if it is switched on.

use memchr::memchr;

use super::unread;
use crate::read::json::{self, number};
use crate::read::names::{self, FlatMember};
use crate::read::packed::{Batch, Slot};
use crate::read::record::Headers;

const NO_HEADERS: &[u8] = b"NO_HEADERS";

/// Returns a line's record, and whether it has a column for the key.
pub fn read(line: &[u8], batch: &mut Batch) -> (Slot, bool) {
    let mut slot = Slot::default();
    let mut line = read_labelled(line, &mut slot);
    if let Some((column, rest)) = cut(line, b'\t').filter(|(column, _)| may_be_headers(column)) {
        let start = batch.data.len();
        append_headers(column, &mut batch.data);
        slot.headers = start..batch.data.len();
        // A text key with a colon looks the same. So unless the names show what it is, the column counts as both.
        if column == NO_HEADERS || Headers(&batch.data[start..]).iter().any(|(name, _)| is_known_header(name)) {
            line = rest;
        } else if rest.contains(&b'\t') {
            (slot.headers, line) = (unread::put_before(&pieces(column), slot.headers, &mut batch.data), rest);
        }
    }
    // A line that only begins with a tab is an indented value.
    let key_and_value = cut(line, b'\t').filter(|(key, _)| !key.is_empty());
    let (key, value) = key_and_value.unwrap_or((b"", line));
    slot.key = batch.append(unless_null(key));
    slot.value = batch.append(unless_null(value.trim_ascii()));
    (slot, key_and_value.is_some())
}

/// Reads the labelled columns, each once and in the consumer's order, and returns the rest of the line.
fn read_labelled<'a>(mut line: &'a [u8], slot: &mut Slot) -> &'a [u8] {
    let mut last_rank = 0;
    while let Some((column, rest)) = cut(line, b'\t') {
        let (label, text) = cut(column, b':').unwrap_or((column, b""));
        let number = number::signed(text);
        let partition = number.and_then(|number| u32::try_from(number).ok());
        // Nothing is read from the last two, so where one could be the key, it is.
        let is_counter = || (number.is_some() && rest.contains(&b'\t')) || text == b"NOT_PRESENT";
        last_rank = match (label, number) {
            (b"NO_TIMESTAMP", _) if last_rank < 1 && column == label => 1,
            (b"CreateTime" | b"LogAppendTime", Some(time)) if last_rank < 1 => {
                slot.timestamp_ms = Some(time).filter(|&time| time >= 0);
                1
            }
            (b"Partition", _) if last_rank < 2 && partition.is_some() => {
                slot.partition = partition;
                2
            }
            (b"Offset", Some(_)) if last_rank < 3 => {
                slot.offset = number;
                3
            }
            (b"Delivery", _) if last_rank < 4 && is_counter() => 4,
            (b"Epoch", _) if last_rank < 5 && is_counter() => 5,
            _ => break,
        };
        line = rest;
    }
    line
}

fn may_be_headers(column: &[u8]) -> bool {
    column == NO_HEADERS || !matches!(column, [b'{' | b'[' | b'"', ..]) && column.contains(&b':')
}

fn is_known_header(name: &[u8]) -> bool {
    name.starts_with(b"__debezium.")
        || name == b"traceparent"
        || str::from_utf8(name).is_ok_and(|name| names::of_flat(name) != FlatMember::Column)
}

/// Packs all of a column, with each piece under the name that it would have as a header.
fn pieces(column: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    for piece in column.split(|&byte| byte == b',') {
        Headers::append(&mut packed, cut(piece, b':').map_or(b"", |(name, _)| name), piece);
    }
    packed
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
