//! Debezium's records that change no row: transaction markers, logical messages and schema changes.

use super::origin::Origin;
use super::{Change, Event, Naming, Operation, Position};
use crate::envelope::{Envelope, Field};

/// A replay from inside a transaction changes END's counts, so they are left out.
pub fn marker(envelope: &Envelope<'_>, naming: &Naming) -> Event {
    match (envelope.text(Field::Status), envelope.text(Field::Id)) {
        (Some(status @ (b"BEGIN" | b"END")), Some(id)) => {
            Event::Marker(naming.key.hasher().word(naming.partition).bytes(status).bytes(id).finish())
        }
        _ => Event::NoPosition,
    }
}

/// Reads an envelope that has a position, and none of the operations on rows.
#[cold]
pub fn at_position(envelope: &Envelope<'_>, origin: &Origin, position: Position, key: &[u8], naming: &Naming) -> Event {
    let text = |field| envelope.text(field).unwrap_or_default();
    let time_ms = (origin.connector.time_ms)(envelope);
    let mut hasher = naming.hasher(Operation::Write, &position, key);
    hasher.word(origin.table.family).word(origin.table.member).bytes(text(Field::Op));
    match text(Field::Op) {
        // Each message has an LSN of its own, so it has no twins. Outside a transaction, its time is not its own.
        b"m" if envelope.has(Field::Message) => {
            let time_ms = envelope.text(Field::TxId).and(time_ms).unwrap_or(0);
            Event::Marker(hasher.word(time_ms.cast_unsigned()).bytes(text(Field::Message)).finish())
        }
        // An upgrade adds to `tableChanges`, so records that differ only there are counted as twins.
        b"" if envelope.has(Field::Ddl) => {
            let name = hasher.word(time_ms.unwrap_or(0).cast_unsigned()).bytes(text(Field::Ddl)).finish();
            let change = Change::new(name, origin.source, position, Operation::Write);
            Event::Change(Change { time_ms, has_one_order: origin.connector.has_one_order, ..change })
        }
        _ => Event::NoPosition,
    }
}
