//! Debezium's records that change no row: transaction markers, logical messages and schema changes.

use super::listed::{Kind, Listed};
use super::origin::Origin;
use super::rest::{Unreadable, Whole};
use super::{Change, Event, Naming, Operation, Position};
use crate::read::envelope::Envelope;
use crate::read::field;
use crate::read::headers::SERVER_HEADER;
use crate::read::json;

/// Databases, tablets and servers that share a topic can use one id, so all else that a marker says counts too.
#[inline(never)]
pub fn marker(whole: &Whole<'_>, key: &[u8], naming: &Naming) -> Result<Event, Unreadable> {
    let envelope = whole.envelope;
    let (Some(status @ (b"BEGIN" | b"END")), Some(id)) = (envelope.text(field::STATUS), envelope.text(field::ID))
    else {
        return Ok(Event::NoPosition);
    };
    let server = whole.record.headers.get(SERVER_HEADER).unwrap_or_default();
    let mut hasher = naming.key.hasher();
    hasher.word(naming.partition).bytes(status).bytes(id).bytes(key).bytes(server);
    let name = hasher.bytes(database_of_marker(envelope).unwrap_or_default()).finish();
    Ok(Event::Marker(name.with(whole.rest(Listed { kind: Kind::Marker, connector: None })?)))
}

/// A copy may list fewer tables. But where they are named `database.schema.table`, all are in one database.
fn database_of_marker<'a>(envelope: &Envelope<'a>) -> Option<&'a [u8]> {
    let mut first = None;
    let tables = envelope.raw(field::DATA_COLLECTIONS);
    json::elements(tables, 0, |at| json::skip_value(tables, at).inspect(|&end| first = first.or(tables.get(at..end))))?;
    let (_, table) = json::all_members(first?)?.into_iter().find(|(name, _)| name == b"data_collection")?;
    let mut parts = table.split(|&byte| byte == b'.');
    parts.next().filter(|_| parts.count() >= 2)
}

/// Reads an envelope that has a position, and none of the operations on rows.
#[cold]
pub fn at_position(
    whole: &Whole<'_>,
    origin: &Origin,
    position: Position,
    key: &[u8],
    naming: &Naming,
) -> Result<Event, Unreadable> {
    let envelope = whole.envelope;
    let text = |field| envelope.text(field).unwrap_or_default();
    let rest = |kind| whole.rest(Listed { kind, connector: Some(origin.connector) });
    let time_ms = (origin.connector.time_ms)(envelope);
    let mut hasher = naming.hasher(Operation::Write, &position, key);
    hasher.word(origin.table.family).word(origin.table.member).bytes(text(field::OP));
    Ok(match text(field::OP) {
        // Each message has its own LSN, and so no twins. Outside a transaction, the time is not the message's.
        b"m" if envelope.has(field::MESSAGE) => {
            let time_ms = envelope.text(field::TX_ID).and(time_ms).unwrap_or(0);
            let name = hasher.word(time_ms.cast_unsigned()).bytes(text(field::MESSAGE)).finish();
            Event::Marker(name.with(rest(Kind::Message)?))
        }
        b"" if envelope.has(field::DDL) => {
            let name = hasher.word(time_ms.unwrap_or(0).cast_unsigned()).bytes(text(field::DDL)).finish();
            let change = Change::new(name.with(rest(Kind::SchemaChange)?), origin.source, position, Operation::Write);
            Event::Change(Change { time_ms, has_one_order: origin.connector.has_one_order, ..change })
        }
        _ => Event::NoPosition,
    })
}
