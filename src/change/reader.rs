//! Reads a record as a change.

use super::identity::Subject;
use super::ignoring::Scratch;
use super::key::Key;
use super::origin::Origins;
use super::rest::{self, Whole};
use super::{Change, Decoded, Event, Fingerprint, Identity, Locator, Naming, Reading, outbox, row, rowless};
use crate::read::envelope::{Envelope, Form};
use crate::read::field;
use crate::read::framed::{Decoder, Failure, Frame, Schemas};
use crate::read::headers;
use crate::read::names::Assembly;
use crate::read::record::{Headers, Record};
use crate::read::shapes::Shapes;
use crate::read::{connectors, dump, packaging};

/// Reads records, and keeps what makes the next one quick to read.
#[derive(Debug)]
pub struct Reader {
    events: Events,
    scratch: Scratch,
    pub identity: Identity,
}

/// Reads records from which nothing is left to ignore.
#[derive(Debug)]
struct Events {
    shapes: Shapes,
    header_fields: Assembly,
    origins: Origins,
    decoder: Decoder,
    frugal: bool,
}

impl Reader {
    /// A `frugal` reader keeps a few kilobytes, for a host with one topic and little memory.
    pub fn new(frugal: bool, identity: Identity) -> Self {
        let shapes = if frugal { Shapes::new(1, 8 << 10) } else { Shapes::new(64, 64 << 10).with_stencils() };
        let (header_fields, origins, decoder) = (Assembly::EMPTY, Origins::default(), Decoder::new(frugal));
        Self {
            events: Events { shapes, header_fields, origins, decoder, frugal },
            scratch: Scratch::default(),
            identity,
        }
    }

    /// Names the source of the last change read or, if the source was unknown, the connector.
    pub fn label(&self) -> &str {
        &self.events.origins.label
    }

    #[inline(always)]
    pub fn read(&mut self, record: &Record<'_>, naming: &Naming, schemas: &Schemas) -> Reading {
        let key = Key::of(record, !self.identity.is_empty());
        let mut event = self.event(record, key.name, naming, schemas);
        if matches!(event, Event::NoPosition | Event::Unreadable | Event::UnknownConnector) {
            self.read_unpacked(record, key.name, naming, schemas, &mut event);
        }
        if let Some(parts) = dump::unread_parts(record.headers) {
            event = event.with(digest_of_unread(&self.identity, parts, naming));
        }
        naming.reading(key, event)
    }

    #[inline(always)]
    fn event(&mut self, record: &Record<'_>, key: &[u8], naming: &Naming, schemas: &Schemas) -> Event {
        let Self { events, scratch, identity } = self;
        let copy;
        let kept = if identity.ignored().is_empty() {
            record
        } else {
            copy = without_ignored(scratch, &mut events.decoder, identity, record, schemas);
            &copy
        };
        if !identity.is_empty()
            && let Some(named) = events.by_identity(identity, kept, key, naming, schemas)
        {
            return named;
        }
        let event = events.by_connector(kept, key, naming, schemas);
        let is_named = matches!(event, Event::Change(_) | Event::Tombstone(Some(_)));
        if is_named { event } else { outbox::recognise(record, kept, key, naming).unwrap_or(event) }
    }

    /// Packaging comes off only where the value says nothing as it is, so plain records pay nothing for it.
    #[inline(never)]
    fn read_unpacked(
        &mut self,
        record: &Record<'_>,
        key: &[u8],
        naming: &Naming,
        schemas: &Schemas,
        event: &mut Event,
    ) {
        if let Some(value) = packaging::unpacked(record.value) {
            *event = self.event(&Record { value: &value, ..*record }, key, naming, schemas);
        }
    }

    pub fn read_decoded(&mut self, key: &[u8], decoded: &Decoded<'_>, naming: &Naming) -> Reading {
        let Decoded { position, operation, content, .. } = *decoded;
        let source = self.events.origins.named(decoded.source);
        let mut hasher = naming.hasher(operation, &position, key);
        hasher.word(source).word(operation as u64).word(position.commit as u64).word((position.commit >> 64) as u64);
        let fingerprint = hasher.bytes(content).finish();
        let change = Change::new(fingerprint, source, position, operation);
        naming.reading(Key::plain(key, key), Event::Change(change))
    }
}

impl Events {
    #[inline(never)]
    fn by_identity(
        &mut self,
        identity: &Identity,
        record: &Record<'_>,
        key: &[u8],
        naming: &Naming,
        schemas: &Schemas,
    ) -> Option<Event> {
        let value = match Frame::of_value(record) {
            _ if record.value == dump::MISSING_VALUE => return None,
            // Bytes that only look framed keep their first five.
            Some(frame) => self.decoder.as_json(frame, schemas).unwrap_or(record.value),
            None if record.value == b"null" => &[],
            None => record.value,
        };
        let may_be_envelope = value.starts_with(b"{") && !identity.position().is_empty();
        let envelope = if may_be_envelope { self.shapes.read(naming.topic, value) } else { None };
        let whole =
            envelope.as_ref().map(|envelope| Whole { record, envelope, schemas, frugal: self.frugal, key: naming.key });
        identity.read(&Subject { key, value, headers: record.headers }, naming, &mut self.origins, whole.as_ref())
    }

    #[inline(always)]
    fn by_connector(&mut self, record: &Record<'_>, key: &[u8], naming: &Naming, schemas: &Schemas) -> Event {
        let envelope = match record.value {
            [] | [b'n', b'u', b'l', b'l'] => Some(Envelope::NULL),
            value @ [b'{', ..] => self.shapes.read(naming.topic, value),
            _ => match read_other(&mut self.decoder, &mut self.shapes, record, naming.topic, schemas) {
                Err(Failure::UnknownSchema) => return Event::UnknownSchema,
                outcome => outcome.ok(),
            },
        };
        let Some(mut envelope) = envelope else { return Event::Unreadable };
        let form = envelope.form();
        match form {
            Form::Envelope | Form::Marker => {}
            Form::Row | Form::Null | Form::Heartbeat => {
                envelope = headers::join(&mut self.header_fields, envelope, record.headers)
            }
            Form::Other => return Event::NoPosition,
        }
        let whole = Whole { record, envelope: &envelope, schemas, frugal: self.frugal, key: naming.key };
        if form == Form::Marker {
            return rowless::marker(&whole, key, naming).unwrap_or(Event::Unreadable);
        }
        let event = match self.origins.of(&envelope) {
            Some(origin) => row::change(&whole, &origin, key, naming).unwrap_or(Event::Unreadable),
            None if connectors::gives_no_proof(&envelope) => Event::NoProof,
            None if form == Form::Envelope || envelope.has(field::CONNECTOR) => Event::UnknownConnector,
            None => row::without_position(&envelope),
        };
        match (form, event) {
            (Form::Null, Event::Change(change)) => Event::Tombstone(Some(change)),
            (Form::Null, _) => Event::Tombstone(None),
            (Form::Heartbeat, Event::NoPosition | Event::UnknownConnector | Event::NoProof) => Event::Heartbeat,
            _ => event,
        }
    }
}

/// A framed value that has pointers to ignore becomes JSON. One that cannot be decoded stays whole.
#[inline(never)]
fn without_ignored<'a>(
    scratch: &'a mut Scratch,
    decoder: &mut Decoder,
    identity: &Identity,
    record: &Record<'a>,
    schemas: &Schemas,
) -> Record<'a> {
    let json = Frame::of_value(record).map_or(Ok(record.value), |frame| decoder.as_json(frame, schemas));
    scratch.without(identity.ignored(), record, json.unwrap_or_default())
}

/// If the user's position or id is among the unread parts, those parts are headers, which tell no records apart.
#[cold]
fn digest_of_unread(identity: &Identity, parts: Headers<'_>, naming: &Naming) -> Option<Fingerprint> {
    let names = |locator: &Locator, name: &[u8]| locator.header() == Some(name);
    let is_read = |name: &[u8]| identity.position().iter().chain(identity.event_id()).any(|it| names(it, name));
    let are_headers = parts.iter().any(|(name, _)| is_read(name));
    rest::of_unread(naming.key, parts, |name| !are_headers && !identity.ignored().iter().any(|it| names(it, name)))
}

/// Reads a value that does not start as a JSON object does.
#[inline(never)]
fn read_other<'a>(
    decoder: &'a mut Decoder,
    shapes: &'a mut Shapes,
    record: &Record<'a>,
    topic: usize,
    schemas: &'a Schemas,
) -> Result<Envelope<'a>, Failure> {
    match Frame::of_value(record) {
        Some(frame) => decoder.read(frame, schemas, shapes, topic),
        None => shapes.read(topic, record.value).ok_or(Failure::Misfit),
    }
}
