//! Finds the fields of an Avro value, in place or by way of JSON.

use super::{Frame, Schemas, to_json};
use crate::limits::MAX_RECORD_BYTES;
use crate::read::envelope::Envelope;
use crate::read::names::Assembly;
use crate::read::shapes::Shapes;

/// The longest JSON that a reader with little memory makes of a value.
pub const FRUGAL_JSON_BYTES: usize = 4 << 10;

/// Why a framed key or value was not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    UnknownSchema,
    /// The bytes do not fit their schema, or are past a limit.
    Misfit,
}

/// Returns an envelope as JSON, without `before` and `after`.
pub fn around_rows(frame: Frame<'_>, schemas: &Schemas, frugal: bool) -> Option<Vec<u8>> {
    let mut json = Vec::new();
    to_json::write_without_rows(&schemas.get(frame.id)?.plan, frame.body, &mut json, max_json_bytes(frugal))?;
    Some(json)
}

fn max_json_bytes(frugal: bool) -> usize {
    if frugal { FRUGAL_JSON_BYTES } else { MAX_RECORD_BYTES }
}

/// Finds the fields of Avro values, and keeps its buffers from one to the next.
#[derive(Debug)]
pub struct Decoder {
    assembly: Assembly,
    json: Vec<u8>,
    max_json_bytes: usize,
}

impl Decoder {
    pub fn new(frugal: bool) -> Self {
        Self { assembly: Assembly::EMPTY, json: Vec::new(), max_json_bytes: max_json_bytes(frugal) }
    }

    /// Debezium's envelope is read in place. Any other form goes by way of JSON, so that it has one set of rules.
    pub fn read<'a>(
        &'a mut self,
        frame: Frame<'a>,
        schemas: &'a Schemas,
        shapes: &'a mut Shapes,
        topic: usize,
    ) -> Result<Envelope<'a>, Failure> {
        let schema = schemas.get(frame.id).ok_or(Failure::UnknownSchema)?;
        let envelope = match &schema.outline {
            Some(outline) => outline.read(&schema.plan, frame.body, &mut self.assembly),
            None => shapes.read(topic, self.as_json(frame, schemas)?),
        };
        envelope.ok_or(Failure::Misfit)
    }

    /// Returns what `JsonConverter` would have written, without its schema.
    pub fn as_json(&mut self, frame: Frame<'_>, schemas: &Schemas) -> Result<&[u8], Failure> {
        let schema = schemas.get(frame.id).ok_or(Failure::UnknownSchema)?;
        self.json.clear();
        to_json::write(&schema.plan, frame.body, &mut self.json, self.max_json_bytes).ok_or(Failure::Misfit)?;
        Ok(&self.json)
    }
}
