//! MongoDB. All the changes of a transaction share a time and an `ord`.

use super::{Connector, KeyFinding, OldRows, USUAL};
use crate::read::envelope::Envelope;
use crate::read::field::{self, Field, fields};
use crate::read::json;
use crate::read::position::Position;

fields! {
    UPDATE_DESCRIPTION = 3, Row("updateDescription");
    PATCH = 4, Row("patch");
    FILTER = 5, Row("filter");
    SEC = 38, Source("sec");
    ORD = 39, Source("ord");
    REPLICA_SET = 40, Source("rs");
}

pub const CONNECTOR: Connector = Connector {
    name: "mongodb",
    fields: FIELDS,
    telltale: Some(ORD),
    scope: &[REPLICA_SET],
    position,
    reads: &[SEC, ORD, UPDATE_DESCRIPTION, PATCH, FILTER],
    leaves_out: &["lsid", "txnNumber", "wallTime", "h", "tord", "stxnid", "initsync"],
    added_unread: &["lsid", "txnNumber", "wallTime"],
    old_rows: OldRows::Whole,
    time_ms,
    commit_time_ms: time_ms,
    rows,
    examine_key: Some(examine_key),
    flat_rows_are_exact: false,
    ..USUAL
};

const ORD_BITS: u32 = 20;

fn time_ms(envelope: &Envelope<'_>) -> Option<i64> {
    envelope.integer(field::TS_MS).or_else(|| envelope.integer(SEC)?.checked_mul(1000))
}

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    // A snapshot's rows have 0 or -1.
    let ord = envelope.integer(ORD).filter(|&ord| ord > 0)?.cast_unsigned();
    let time_ms = u64::try_from(time_ms(envelope)?).ok()?;
    Some(Position::in_commit_order(time_ms.checked_mul(1 << ORD_BITS)? | ord.min((1 << ORD_BITS) - 1), ord))
}

/// An update's `after` is looked up when the event is read, so a copy can show a later document.
fn rows(envelope: &Envelope<'_>) -> &'static [Field] {
    if envelope.text(UPDATE_DESCRIPTION).is_some() {
        &[UPDATE_DESCRIPTION]
    } else if envelope.text(PATCH).or(envelope.text(FILTER)).is_some() {
        &[PATCH, FILTER]
    } else {
        &[field::BEFORE, field::AFTER]
    }
}

fn examine_key(envelope: &Envelope<'_>, key: &[u8]) -> KeyFinding {
    let shown = [field::AFTER, field::BEFORE].into_iter().find(|&field| envelope.text(field).is_some());
    let document = shown.map(|field| envelope.raw(field));
    if id_in_key(key).is_some_and(|id| document.is_none_or(|document| has_id(document, id))) {
        return if cannot_come_twice(envelope) { KeyFinding::ProvesRepeats } else { KeyFinding::Nothing };
    }
    match document.filter(|_| !rows(envelope).contains(&field::AFTER)) {
        Some(document) => KeyFinding::RowIs(id_in_document(document).unwrap_or_else(|| document.into())),
        None => KeyFinding::Nothing,
    }
}

/// A document is not inserted or deleted twice running, and MongoDB logs no update that changes nothing. But
/// `field.exclude.list` can hide all that a replacement, or an update of a nested value, has changed.
fn cannot_come_twice(envelope: &Envelope<'_>) -> bool {
    match envelope.text(field::OP) {
        Some(b"c" | b"d") => true,
        _ => envelope.text(UPDATE_DESCRIPTION).is_some_and(|it| sets_a_plain_value(it) == Some(true)),
    }
}

/// Looks at the first of the updated fields.
fn sets_a_plain_value(description: &[u8]) -> Option<bool> {
    const UPDATED: &[u8] = br#""updatedFields":"{\""#;
    let name = &description[memchr::memmem::find(description, UPDATED)? + UPDATED.len()..];
    let value = name[memchr::memchr(b'\\', name)?..].strip_prefix(br#"\":"#)?;
    Some(!matches!(value.trim_ascii_start().first()?, b'{' | b'['))
}

/// Reads the only key that the connector writes: `{"id":"…"}`, or that text after its length in Avro.
fn id_in_key(key: &[u8]) -> Option<&[u8]> {
    match key {
        [length, id @ ..] if *length < 0x80 && usize::from(*length) == 2 * id.len() => Some(id),
        _ => json::only_member(key).filter(|(name, _)| name == b"id")?.1.strip_prefix(b"\"")?.strip_suffix(b"\""),
    }
}

/// A document's text begins within this many bytes: after its quote or, in Avro, its length.
const LEAD_BYTES: usize = 8;

/// `_id` is a document's first member. A key may space it otherwise, and Avro does not escape it.
fn has_id(document: &[u8], id: &[u8]) -> bool {
    let counts = |byte: &&u8| !matches!(byte, b' ' | b'\\');
    let Some(start) = document.iter().take(LEAD_BYTES).position(|&byte| byte == b'{') else { return false };
    let mut shown = document[start..].iter().filter(counts);
    let mut expected = br#"{"_id":"#.iter().chain(id).filter(counts);
    expected.all(|byte| shown.next() == Some(byte)) && matches!(shown.next(), Some(b',' | b'}'))
}

fn id_in_document(document: &[u8]) -> Option<Vec<u8>> {
    let mut unescaped = Vec::new();
    let text = match document {
        [b'"', ..] => json::unescape(document, 0, &mut unescaped).map(|_| &unescaped[..])?,
        _ => &document[document.iter().take(LEAD_BYTES).position(|&byte| byte == b'{')?..],
    };
    json::all_members(text)?.into_iter().find(|(name, _)| name == b"_id").map(|(_, id)| id.into())
}
