//! Reads a record as a change. A change is its position and what it says: a fixed list of fields, never
//! "all but the volatile ones", because an upgrade adds fields.

use super::fingerprint::{Fingerprinter, HashKey};
use super::identity::Subject;
use super::origin::{Origin, Origins};
use super::{Change, Decoded, Event, Gtid, Identity, Operation, Position, Reading, outbox, rowless};
use crate::avro::{Decoder, Failure, Frame, Schemas};
use crate::envelope::{self, Envelope, Field, Form, HeaderFields, Shapes};
use crate::record::Record;
use crate::{connectors, dump};

/// Stands in for the partition in the name of a change that can land on any.
const ANY_PARTITION: u64 = u64::MAX;

/// What, beside the record, goes into the names of one partition's changes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Naming {
    pub key: HashKey,
    /// The topic's number in this filter, which only selects its shapes.
    pub topic: usize,
    pub partition: u64,
    pub truncates_by_partition: bool,
    /// The filter keeps all 128 bits of a name, so the position can lie in one half, and the GTID in the other.
    pub uses_gtids: bool,
}

impl Naming {
    #[inline(always)]
    pub(super) fn hasher(&self, operation: Operation, position: &Position, key: &[u8]) -> Fingerprinter {
        let is_shared = operation == Operation::Truncate && !self.truncates_by_partition;
        let mut hasher = self.key.hasher();
        hasher.word(if is_shared { ANY_PARTITION } else { self.partition });
        hasher.word(position.address).word(position.tie).bytes(key);
        hasher
    }
}

/// Reads records, and keeps what makes the next one quick to read.
#[derive(Debug)]
pub struct Reader {
    shapes: Shapes,
    header_fields: HeaderFields,
    origins: Origins,
    avro: Decoder,
    pub identity: Identity,
}

impl Reader {
    /// A `frugal` reader keeps a few kilobytes, for a host with one topic and little memory.
    pub fn new(frugal: bool, identity: Identity) -> Self {
        let shapes = if frugal { Shapes::new(1, 8 << 10) } else { Shapes::new(64, 64 << 10).with_stencils() };
        Self {
            shapes,
            header_fields: HeaderFields::new(),
            origins: Origins::default(),
            avro: Decoder::new(frugal),
            identity,
        }
    }

    /// Names the source of the last change read or, if that was unknown, its connector.
    pub fn label(&self) -> &str {
        &self.origins.label
    }

    #[inline]
    pub fn read(&mut self, record: &Record<'_>, naming: &Naming, schemas: &Schemas) -> Reading {
        let key = if record.key.first() == Some(&0) { unframed_key(record) } else { envelope::key_payload(record.key) };
        let row = naming.key.row(naming.partition, key);
        if !self.identity.is_empty()
            && let Some(event) = self.by_identity(record, key, naming, schemas)
        {
            return Reading { row, event };
        }
        let mut event = self.event(record, key, naming, schemas);
        if !matches!(event, Event::Change(_) | Event::Tombstone(Some(_)))
            && let Some(routed) = outbox::recognise(record, key, naming)
        {
            event = routed;
        }
        Reading { row, event }
    }

    pub fn read_decoded(&mut self, key: &[u8], decoded: &Decoded<'_>, naming: &Naming) -> Reading {
        let Decoded { position, operation, content, .. } = *decoded;
        let source = self.origins.named(decoded.source);
        let mut hasher = naming.hasher(operation, &position, key);
        hasher.word(source).word(operation as u64).word(position.commit as u64).word((position.commit >> 64) as u64);
        let fingerprint = hasher.bytes(content).finish();
        let change = Change::new(fingerprint, source, position, operation);
        Reading { row: naming.key.row(naming.partition, key), event: Event::Change(change) }
    }

    #[inline(never)]
    fn by_identity(&mut self, record: &Record<'_>, key: &[u8], naming: &Naming, schemas: &Schemas) -> Option<Event> {
        let value = match Frame::of_value(record) {
            _ if record.value == dump::MISSING_VALUE => return None,
            Some(frame) => self.avro.as_json(frame, schemas).unwrap_or(frame.body),
            None if record.value == b"null" => &[],
            None => record.value,
        };
        let source = self.origins.named(self.identity.label());
        let may_be_envelope = value.starts_with(b"{") && !self.identity.position().is_empty();
        let envelope = if may_be_envelope { self.shapes.read(naming.topic, value) } else { None };
        self.identity.read(&Subject { key, value, headers: record.headers }, naming, source, envelope)
    }

    #[inline(always)]
    fn event(&mut self, record: &Record<'_>, key: &[u8], naming: &Naming, schemas: &Schemas) -> Event {
        let envelope = match record.value {
            [] | [b'n', b'u', b'l', b'l'] => Some(Envelope::NULL),
            value @ [b'{', ..] => self.shapes.read(naming.topic, value),
            _ => match read_other(&mut self.avro, &mut self.shapes, record, naming.topic, schemas) {
                Err(Failure::UnknownSchema) => return Event::UnknownSchema,
                outcome => outcome.ok(),
            },
        };
        let Some(mut envelope) = envelope else { return Event::Unreadable };
        let form = envelope.form();
        match form {
            Form::Envelope => {}
            Form::Row | Form::Null | Form::Heartbeat => envelope = self.header_fields.join(envelope, record.headers),
            Form::Marker => return rowless::marker(&envelope, naming),
            Form::Other => return Event::NoPosition,
        }
        let event = match self.origins.of(&envelope) {
            Some(origin) => change(&envelope, &origin, key, naming),
            None if connectors::gives_no_proof(&envelope) => Event::NoProof,
            None if form == Form::Envelope || envelope.has(Field::Connector) => Event::UnknownConnector,
            None => without_position(&envelope),
        };
        match (form, event) {
            (Form::Null, Event::Change(change)) => Event::Tombstone(Some(change)),
            (Form::Null, _) => Event::Tombstone(None),
            (Form::Heartbeat, Event::NoPosition | Event::UnknownConnector | Event::NoProof) => Event::Heartbeat,
            _ => event,
        }
    }
}

/// Returns an Avro key without its schema's id, which may differ in a copy. That needs no schema, so a row has one
/// name whether or not its records can be read.
#[inline(never)]
fn unframed_key<'a>(record: &Record<'a>) -> &'a [u8] {
    Frame::of_key(record).map(|frame| frame.body).filter(|body| !body.is_empty()).unwrap_or(record.key)
}

/// Reads a value that does not start as a JSON object does.
#[inline(never)]
fn read_other<'a>(
    avro: &'a mut Decoder,
    shapes: &'a mut Shapes,
    record: &Record<'a>,
    topic: usize,
    schemas: &Schemas,
) -> Result<Envelope<'a>, Failure> {
    match Frame::of_value(record) {
        Some(frame) => avro.read(frame, schemas, shapes, topic),
        None => shapes.read(topic, record.value).ok_or(Failure::Misfit),
    }
}

#[inline]
fn change(envelope: &Envelope<'_>, origin: &Origin, key: &[u8], naming: &Naming) -> Event {
    let connector = origin.connector;
    // Old versions give an incremental snapshot's rows the position of some earlier change.
    let is_incremental = matches!(envelope.text(Field::Snapshot), Some(b"incremental"));
    let Some(position) = (connector.position)(envelope).filter(|_| !is_incremental) else {
        return without_position(envelope);
    };
    let is_flat = envelope.form() != Form::Envelope;
    let op = envelope.text(Field::Op).unwrap_or_default();
    let operation = match op {
        [b'c' | b'u' | b'r'] => Operation::Write,
        [b'd'] => Operation::Delete,
        [b't'] => Operation::Truncate,
        [] if is_flat && matches!(envelope.text(Field::Deleted), Some(b"true")) => Operation::Delete,
        [] if is_flat => Operation::Write,
        _ => return rowless::at_position(envelope, origin, position, key, naming),
    };

    let time_ms = (connector.time_ms)(envelope);
    let gtid =
        if connector.has_gtids && naming.uses_gtids { envelope.text(Field::Gtid).and_then(Gtid::parse) } else { None };
    let mut hasher = naming.hasher(operation, &gtid.map_or(position, Gtid::as_position), key);
    hasher.word(origin.table.family).word(origin.table.member).word(time_ms.unwrap_or(0).cast_unsigned());
    hasher.word(u64::from(op.first().copied().unwrap_or(0)) << 8 | operation as u64);
    for &field in connector.detail {
        hasher.bytes(envelope.text(field).unwrap_or_default());
    }
    if is_flat {
        hasher.bytes(envelope.columns());
    } else {
        for &field in (connector.rows)(envelope) {
            hasher.bytes(envelope.text(field).unwrap_or_default());
        }
    }
    let can_follow_itself = is_flat || !(connector.cannot_come_twice)(envelope, key);
    let name = hasher.finish();
    let name = if gtid.is_some() { Gtid::place(name, &position) } else { name };
    let change = Change::new(name, origin.source, position, operation);
    Event::Change(Change { time_ms, gtid, can_follow_itself, has_one_order: connector.has_one_order, ..change })
}

fn without_position(envelope: &Envelope<'_>) -> Event {
    if matches!(envelope.text(Field::Op), Some(b"r")) { Event::Snapshot } else { Event::NoPosition }
}
