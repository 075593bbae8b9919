//! The fields that `ExtractNewRecordState` puts in headers.

use super::field::FlatMember;
use super::{Envelope, Field, Layout, Span};
use crate::record::Headers;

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
        let mut added = headers.iter().filter_map(|(name, value)| Some((field_of(name)?, value))).peekable();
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
        for (field, value) in added.filter(|&(field, _)| !row.has(field)) {
            self.layout.set_aside(field, value, &mut self.aside);
        }
        Envelope { layout: &self.layout, aside: &self.aside, shape: None, ..row }
    }
}

fn field_of(header: &[u8]) -> Option<Field> {
    if header.starts_with(b"__debezium.") {
        return match header {
            CONNECTOR_HEADER => Some(Field::Connector),
            SERVER_HEADER => Some(Field::ServerHeader),
            _ => None,
        };
    }
    match Field::of_flat(str::from_utf8(header).ok()?) {
        FlatMember::Added(field) => field,
        FlatMember::Column => None,
    }
}
