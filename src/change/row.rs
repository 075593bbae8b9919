//! Names a change to a row, by its position and all that it says.

use super::fingerprint::Fingerprinter;
use super::listed::{Kind, Listed};
use super::origin::Origin;
use super::rest::{Unreadable, Whole};
use super::{Change, Event, Gtid, Naming, Operation, rowless};
use crate::read::connectors::KeyFinding;
use crate::read::envelope::{Envelope, Form};
use crate::read::names::{self, FlatMember};
use crate::read::{field, json};

#[inline(always)]
pub fn change(whole: &Whole<'_>, origin: &Origin, key: &[u8], naming: &Naming) -> Result<Event, Unreadable> {
    let (envelope, connector) = (whole.envelope, origin.connector);
    // Old versions give an incremental snapshot's rows the position of some earlier change.
    let is_incremental = matches!(envelope.text(field::SNAPSHOT), Some(b"incremental"));
    let Some(position) = (connector.position)(envelope).filter(|_| !is_incremental) else {
        return Ok(without_position(envelope));
    };
    let is_flat = envelope.form() != Form::Envelope;
    let op = envelope.text(field::OP).unwrap_or_default();
    let operation = match op {
        [b'c' | b'u' | b'r'] => Operation::Write,
        [b'd'] => Operation::Delete,
        [b't'] => Operation::Truncate,
        [] if is_flat && matches!(envelope.text(field::DELETED), Some(b"true")) => Operation::Delete,
        [] if is_flat => Operation::Write,
        _ => return rowless::at_position(whole, origin, position, key, naming),
    };

    let time_ms = (connector.time_ms)(envelope);
    let written_gtid = connector.gtid.and_then(|field| envelope.text(field));
    let gtid = written_gtid.filter(|_| naming.uses_gtids).and_then(Gtid::parse);
    let mut hasher = naming.hasher(operation, &gtid.map_or(position, Gtid::as_position), key);
    hasher
        .word(origin.table.family)
        .word(origin.table.member)
        .word(naming.time_ms(time_ms.unwrap_or(0)).cast_unsigned());
    hasher.word(u64::from(op.first().copied().unwrap_or(0)) << 8 | operation as u64);
    for &field in connector.detail {
        hasher.bytes(envelope.text(field).unwrap_or_default());
    }
    if let (Some(written), None) = (written_gtid, gtid) {
        hasher.bytes(written);
    }
    let listed =
        Listed { kind: if time_ms.is_some() { Kind::Row } else { Kind::UndatedRow }, connector: Some(connector) };
    let (mut can_follow_itself, mut in_headers) = (true, None);
    if is_flat {
        if envelope.layout.has_scattered_columns {
            hasher = hash_scattered_columns(envelope.columns(), hasher.clone()).ok_or(Unreadable)?;
        } else {
            hasher.bytes(envelope.columns());
        }
        in_headers = whole.rest_of_headers(listed);
    } else {
        for &field in (connector.rows)(envelope) {
            hasher.bytes(envelope.text(field).unwrap_or_default());
        }
        match connector.examine_key.map(|examine| examine(envelope, key)) {
            Some(KeyFinding::ProvesRepeats) => can_follow_itself = false,
            Some(KeyFinding::RowIs(id)) => _ = hasher.bytes(&id),
            Some(KeyFinding::Nothing) | None => {}
        }
    }
    let name = hasher.finish().with(whole.rest(listed)?).with(in_headers);
    let name = if gtid.is_some() { Gtid::place(name, &position) } else { name };
    let change = Change::new(name, origin.source, position, operation).on_server(origin.server);
    Ok(Event::Change(Change {
        time_ms,
        gtid,
        can_follow_itself,
        has_one_order: connector.has_one_order,
        is_read: matches!(op, [b'r']),
        ..change
    }))
}

/// `text` runs from the first column's value to the last's. The added fields among them belong to the rest.
/// A hasher that was only lent to this could not stay in registers, for any record.
#[inline(never)]
fn hash_scattered_columns(text: &[u8], mut hasher: Fingerprinter) -> Option<Fingerprinter> {
    let after_mark = |at| json::skip_whitespace(text, json::skip_whitespace(text, at) + 1);
    let mut end = json::skip_value(text, 0)?;
    hasher.bytes(&text[..end]);
    while end < text.len() {
        let name_start = after_mark(end);
        let name_end = json::skip_value(text, name_start)?;
        end = json::skip_value(text, after_mark(name_end))?;
        if names::of_flat(str::from_utf8(text.get(name_start + 1..name_end - 1)?).ok()?) == FlatMember::Column {
            hasher.bytes(&text[name_start..end]);
        }
    }
    Some(hasher)
}

pub fn without_position(envelope: &Envelope<'_>) -> Event {
    if matches!(envelope.text(field::OP), Some(b"r")) { Event::Snapshot } else { Event::NoPosition }
}
