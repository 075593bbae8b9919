//! MongoDB. All the changes of a transaction share a time and an `ord`.

use super::{Connector, USUAL};
use crate::change::Position;
use crate::envelope::{Envelope, Field};
use crate::json;

pub const CONNECTOR: Connector = Connector {
    name: "mongodb",
    telltale: Some(Field::Ord),
    scope: &[Field::ReplicaSet],
    position,
    time_ms,
    commit_time_ms: time_ms,
    rows,
    cannot_come_twice,
    flat_rows_are_exact: false,
    ..USUAL
};

const ORD_BITS: u32 = 20;

fn time_ms(envelope: &Envelope<'_>) -> Option<i64> {
    envelope.integer(Field::TsMs).or_else(|| envelope.integer(Field::Sec)?.checked_mul(1000))
}

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    // A snapshot's rows have 0 or -1.
    let ord = envelope.integer(Field::Ord).filter(|&ord| ord > 0)?.cast_unsigned();
    let time_ms = u64::try_from(time_ms(envelope)?).ok()?;
    Some(Position::in_commit_order(time_ms.checked_mul(1 << ORD_BITS)? | ord.min((1 << ORD_BITS) - 1), ord))
}

/// An update's `after` is looked up when the event is read, so a copy can show a later document.
fn rows(envelope: &Envelope<'_>) -> &'static [Field] {
    if envelope.text(Field::UpdateDescription).is_some() {
        &[Field::UpdateDescription]
    } else if envelope.text(Field::Patch).or(envelope.text(Field::Filter)).is_some() {
        &[Field::Patch, Field::Filter]
    } else {
        &[Field::Before, Field::After]
    }
}

/// A document is not inserted or deleted twice running, and MongoDB logs no update that changes nothing. But
/// `field.exclude.list` can hide all that a replacement, or an update of a nested value, has changed.
fn cannot_come_twice(envelope: &Envelope<'_>, key: &[u8]) -> bool {
    let is_shown = match envelope.text(Field::Op) {
        Some(b"c" | b"d") => true,
        _ => envelope.text(Field::UpdateDescription).is_some_and(|it| sets_a_plain_value(it) == Some(true)),
    };
    is_shown && id_in_key(key).is_some_and(|id| document(envelope).is_none_or(|document| has_id(document, id)))
}

/// Looks at the first of the updated fields.
fn sets_a_plain_value(description: &[u8]) -> Option<bool> {
    const UPDATED: &[u8] = br#""updatedFields":"{\""#;
    let name = &description[memchr::memmem::find(description, UPDATED)? + UPDATED.len()..];
    let value = name[memchr::memchr(b'\\', name)?..].strip_prefix(br#"\":"#)?;
    Some(!matches!(value.trim_ascii_start().first()?, b'{' | b'['))
}

/// Reads `{"id":"…"}`, the only key that the connector writes. Escapes stay.
fn id_in_key(key: &[u8]) -> Option<&[u8]> {
    json::only_member(key).filter(|(name, _)| name == b"id")?.1.strip_prefix(b"\"")?.strip_suffix(b"\"")
}

fn document<'a>(envelope: &Envelope<'a>) -> Option<&'a [u8]> {
    envelope.text(Field::After).or(envelope.text(Field::Before))
}

/// `_id` is a document's first member. A key may space it otherwise.
fn has_id(document: &[u8], id: &[u8]) -> bool {
    let mut shown = document.iter().filter(|&&byte| byte != b' ');
    let mut expected = br#"{\"_id\":"#.iter().chain(id).filter(|&&byte| byte != b' ');
    expected.all(|byte| shown.next() == Some(byte)) && matches!(shown.next(), Some(b',' | b'}'))
}

#[cfg(test)]
mod tests {
    use crate::connectors::tests::{assert_rising, position};

    #[test]
    fn old_and_new_versions_share_one_order() {
        assert_rising(&[
            r#""sec":1700000000,"ord":9"#,
            r#""sec":1700000000,"ord":10"#,
            r#""ts_ms":1700000001000,"ord":1"#,
        ]);
    }

    #[test]
    fn a_snapshot_row_has_no_position() {
        assert_eq!(position(r#""ts_ms":1700000001000,"ord":-1"#), None);
    }
}
