//! Which log, and which table, a change comes from.

use std::borrow::Cow;

use super::fingerprint::{Fingerprint, HashKey};
use crate::read::connectors::{self, Connector};
use crate::read::envelope::Envelope;
use crate::read::field::{self, Field};
use crate::read::json::has_at;
use crate::read::names::ORIGIN_FIELDS;

const MAX_LABEL_PART_BYTES: usize = 64;

/// A connector, one of its logs, and a table.
#[derive(Debug, Clone, Copy)]
pub struct Origin {
    pub connector: &'static Connector,
    /// A hash of the log's name.
    pub source: u64,
    /// A hash of the log's name and the table's.
    pub table: Fingerprint,
    /// A hash of the server's name, if only a header gives the name. Zero otherwise.
    pub server: u64,
}

/// Works out origins, and remembers the last: most records have the origin of the record before.
#[derive(Debug, Default)]
pub struct Origins {
    last: Option<(Option<u64>, Origin)>,
    /// The last origin's fields, each after its length, for envelopes that have no token.
    last_fields: Vec<u8>,
    /// A readable name for the last origin's log or, if the connector is unknown, the connector's name.
    pub label: String,
}

impl Origins {
    /// Returns nothing if the connector is unknown.
    pub fn of(&mut self, envelope: &Envelope<'_>) -> Option<Origin> {
        let token = envelope.layout.origin_token;
        match self.last {
            Some((last_token, origin)) if token.is_some() && token == last_token => Some(origin),
            Some((None, origin)) if token.is_none() && self.has_last_fields(envelope) => Some(origin),
            _ => self.work_out(envelope, token),
        }
    }

    /// Returns the id of a source that the caller names.
    pub fn named(&mut self, name: &str) -> u64 {
        self.last = None;
        self.set_label([name.as_bytes()].into_iter());
        HashKey::default().hasher().bytes(name.as_bytes()).finish().family
    }

    /// Adds a server to the source that was last named, and returns the server's hash.
    pub fn on_server(&mut self, connector: Option<&[u8]>, name: Option<&[u8]>) -> u64 {
        self.add_server_to_label(name);
        connector.map_or(0, server_id).rotate_left(1) ^ name.map_or(0, server_id)
    }

    fn add_server_to_label(&mut self, name: Option<&[u8]>) {
        if let Some(name) = name {
            self.label.push('@');
            self.label.push_str(&label_part(name));
        }
    }

    #[inline(never)]
    fn has_last_fields(&self, envelope: &Envelope<'_>) -> bool {
        let rest = ORIGIN_FIELDS.iter().try_fold(&self.last_fields[..], |rest, &field| {
            let (text, (&length, rest)) = (envelope.raw(field), rest.split_first()?);
            let (last, rest) = rest.split_at_checked(length.into())?;
            (last.len() == text.len() && has_at(last, 0, text)).then_some(rest)
        });
        rest.is_some()
    }

    /// Keeps nothing if a field is long, or if the record does not name its connector.
    fn keep_fields(&mut self, envelope: &Envelope<'_>) {
        self.last_fields.clear();
        if envelope.text(field::CONNECTOR).is_none() {
            return;
        }
        for text in ORIGIN_FIELDS.iter().map(|&field| envelope.raw(field)) {
            let Ok(length) = u8::try_from(text.len()) else { return self.last_fields.clear() };
            self.last_fields.push(length);
            self.last_fields.extend_from_slice(text);
        }
    }

    fn work_out(&mut self, envelope: &Envelope<'_>, token: Option<u64>) -> Option<Origin> {
        let text = |field: &Field| envelope.text(*field).unwrap_or_default();
        let Some(connector) = connectors::of(envelope) else {
            self.last = None;
            self.set_label([text(&field::CONNECTOR)].into_iter());
            return None;
        };
        let log = [connector.name.as_bytes(), text(&field::NAME)].into_iter().chain(connector.scope.iter().map(text));
        let mut hasher = HashKey::default().hasher();
        let source = log.clone().fold(&mut hasher, |hasher, part| hasher.bytes(part)).finish().family;
        let table = field::OF_TABLE.iter().fold(&mut hasher, |hasher, field| hasher.bytes(text(field))).finish();
        let server_name = envelope.text(field::SERVER_HEADER).filter(|_| envelope.text(field::NAME).is_none());
        let server = server_name.map_or(0, server_id);
        if self.last.is_none_or(|(_, last)| (last.source, last.server) != (source, server)) {
            self.set_label(log);
            self.add_server_to_label(server_name);
        }
        let origin = Origin { connector, source, table, server };
        self.last = Some((token, origin));
        if token.is_none() {
            self.keep_fields(envelope);
        }
        Some(origin)
    }

    fn set_label<'a>(&mut self, parts: impl Iterator<Item = &'a [u8]>) {
        self.label.clear();
        for part in parts.filter(|part| !part.is_empty()) {
            if !self.label.is_empty() {
                self.label.push('/');
            }
            self.label.push_str(&label_part(part));
        }
    }
}

fn label_part(text: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(&text[..text.len().min(MAX_LABEL_PART_BYTES)])
}

fn server_id(name: &[u8]) -> u64 {
    HashKey::default().hasher().bytes(name).finish().member
}
