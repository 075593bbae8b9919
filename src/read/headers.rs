//! The fields that `ExtractNewRecordState` puts in headers.

use super::envelope::{Envelope, Form, Layout};
use super::field::{self, Field};
use super::names::{self, FlatMember, FullLayout};
use super::record::Headers;

const CONTEXT_PREFIX: &[u8] = b"__debezium.";
const CONNECTOR_HEADER: &[u8] = b"__debezium.context.connectorName";

/// Names the server that a connector reads, as `source.name` does.
pub const SERVER_HEADER: &[u8] = b"__debezium.context.connectorLogicalName";

/// Room in which a flattened row's own fields are joined with those in its headers.
#[derive(Debug)]
pub struct HeaderFields {
    layout: FullLayout,
    aside: Vec<u8>,
}

impl HeaderFields {
    pub fn new() -> Self {
        Self { layout: Layout::new(Form::Null, true), aside: Vec::new() }
    }

    /// Returns `row` with the fields that only its headers give.
    pub fn join<'a>(&'a mut self, row: Envelope<'a>, headers: Headers<'_>) -> Envelope<'a> {
        let mut added = headers.iter().filter_map(|(name, value)| Some((name, field_of(name)?, value))).peekable();
        if added.peek().is_none() {
            return row;
        }
        (self.layout.form, self.layout.is_json) = (row.form(), row.layout.is_json);
        self.layout.in_headers.clear();
        self.aside.clear();
        let (copied, absent) = self.layout.spans.split_at_mut(row.layout.spans.len());
        copied.copy_from_slice(&row.layout.spans);
        absent.fill(Default::default());
        // A schema is too long to copy, and one that is not in the value is the same for the whole shape.
        if !row.span(field::WRAPPING_SCHEMA).is_in_value {
            self.layout.point(field::WRAPPING_SCHEMA, 0..0, false);
        }
        for span in self.layout.spans.iter_mut().filter(|span| span.end != 0 && !span.is_in_value) {
            let start = self.aside.len() as u32;
            self.aside.extend_from_slice(&row.aside[span.start as usize..span.end as usize]);
            (span.start, span.end) = (start, self.aside.len() as u32);
        }
        for (name, field, value) in added {
            let in_headers = &mut self.layout.in_headers;
            // The list ends at its first None, so it never outgrows the fields.
            if !name.starts_with(CONTEXT_PREFIX) && in_headers.last() != Some(&None) {
                in_headers.push(field.filter(|_| !in_headers.contains(&field)));
            }
            if let Some(field) = field.filter(|&field| !row.has(field)) {
                self.layout.set_aside(field, value, &mut self.aside);
            }
        }
        Envelope { layout: &self.layout, aside: &self.aside, ..row }
    }
}

/// Returns nothing for a header that is not Debezium's, and no field for one that is added and not read.
fn field_of(header: &[u8]) -> Option<Option<Field>> {
    match header {
        CONNECTOR_HEADER => Some(Some(field::CONNECTOR)),
        SERVER_HEADER => Some(Some(field::SERVER_HEADER)),
        _ if header.starts_with(CONTEXT_PREFIX) => None,
        _ => match names::of_flat(str::from_utf8(header).ok()?) {
            FlatMember::Added(field) => Some(field),
            FlatMember::Column => None,
        },
    }
}
