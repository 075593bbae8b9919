//! The fields that `ExtractNewRecordState` puts in headers.

use super::field::FlatMember;
use super::{Envelope, Field, Layout, Span};
use crate::read::record::Headers;

const CONTEXT_PREFIX: &[u8] = b"__debezium.";
const CONNECTOR_HEADER: &[u8] = b"__debezium.context.connectorName";

/// Names the server that a connector reads, as `source.name` does.
pub const SERVER_HEADER: &[u8] = b"__debezium.context.connectorLogicalName";

/// Room in which a flattened row's own fields are joined with those in its headers.
#[derive(Debug)]
pub struct HeaderFields {
    layout: Layout,
    aside: Vec<u8>,
}

impl HeaderFields {
    pub fn new() -> Self {
        Self { layout: Layout::EMPTY, aside: Vec::new() }
    }

    /// Returns `row` with the fields that only its headers give.
    pub fn join<'a>(&'a mut self, row: Envelope<'a>, headers: Headers<'_>) -> Envelope<'a> {
        let mut added = headers.iter().filter_map(|(name, value)| Some((name, field_of(name)?, value))).peekable();
        if added.peek().is_none() {
            return row;
        }
        self.layout.clone_from(row.layout);
        self.aside.clear();
        for &field in Field::ALL.iter().filter(|&&field| row.has(field) && !row.layout.in_value.has(field)) {
            match field {
                // A schema is too long to copy, and one that is not in the value is the same for the whole shape.
                Field::WrappingSchema => self.layout.spans[field as usize] = Span::default(),
                _ => self.layout.set_aside(field, row.raw(field), &mut self.aside),
            }
        }
        for (name, field, value) in added {
            if !name.starts_with(CONTEXT_PREFIX) {
                let before = self.layout.in_headers.zip(field).filter(|&(fields, field)| !fields.has(field));
                self.layout.in_headers = before.map(|(fields, field)| fields.with(field));
            }
            if let Some(field) = field.filter(|&field| !row.has(field)) {
                self.layout.set_aside(field, value, &mut self.aside);
            }
        }
        Envelope { layout: &self.layout, aside: &self.aside, shape: None, ..row }
    }
}

/// Returns nothing for a header that is not Debezium's, and no field for one that is added and not read.
fn field_of(header: &[u8]) -> Option<Option<Field>> {
    match header {
        CONNECTOR_HEADER => Some(Some(Field::Connector)),
        SERVER_HEADER => Some(Some(Field::ServerHeader)),
        _ if header.starts_with(CONTEXT_PREFIX) => None,
        _ => match Field::of_flat(str::from_utf8(header).ok()?) {
            FlatMember::Added(field) => Some(field),
            FlatMember::Column => None,
        },
    }
}
