//! Finds the fields of a framed value, in place or by way of JSON.

use super::schemas::Schema;
use super::{Frame, Schemas};
use crate::limits::MAX_RECORD_BYTES;
use crate::read::avro::{Scratch, to_json};
use crate::read::envelope::Envelope;
use crate::read::json::Writer;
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

/// Returns an Avro envelope as JSON, without `before` and `after`.
pub fn around_rows(frame: Frame<'_>, schemas: &Schemas, frugal: bool) -> Option<Vec<u8>> {
    let (Schema::Avro { plan, .. }, mut json) = (schemas.get(frame.id)?, Vec::new()) else { return None };
    to_json::write_without_rows(plan, frame.body, &mut Writer { json: &mut json, max_bytes: max_json_bytes(frugal) })?;
    Some(json)
}

fn max_json_bytes(frugal: bool) -> usize {
    if frugal { FRUGAL_JSON_BYTES } else { MAX_RECORD_BYTES }
}

/// Finds the fields of framed values, and keeps its buffers from one to the next.
#[derive(Debug)]
pub struct Decoder {
    scratch: Scratch,
    json: Vec<u8>,
    max_json_bytes: usize,
}

impl Decoder {
    pub fn new(frugal: bool) -> Self {
        Self { scratch: Scratch::EMPTY, json: Vec::new(), max_json_bytes: max_json_bytes(frugal) }
    }

    /// Debezium's envelope in Avro is read in place. Any other form goes by way of JSON, so that it has one set of rules.
    pub fn read<'a>(
        &'a mut self,
        frame: Frame<'a>,
        schemas: &'a Schemas,
        shapes: &'a mut Shapes,
        topic: usize,
    ) -> Result<Envelope<'a>, Failure> {
        let envelope = match schemas.get(frame.id) {
            Some(Schema::Avro { plan, outline: Some(outline) }) if !frame.is_json() => {
                outline.read(plan, frame.body, &mut self.scratch)
            }
            _ => shapes.read(topic, self.as_json(frame, schemas)?),
        };
        envelope.ok_or(Failure::Misfit)
    }

    /// Returns what `JsonConverter` would have written, without its schema.
    pub fn as_json<'a>(&'a mut self, frame: Frame<'a>, schemas: &Schemas) -> Result<&'a [u8], Failure> {
        if frame.is_json() {
            return Ok(frame.body);
        }
        let schema = schemas.get(frame.id).ok_or(Failure::UnknownSchema)?;
        self.json.clear();
        schema
            .write(frame, &mut Writer { json: &mut self.json, max_bytes: self.max_json_bytes })
            .ok_or(Failure::Misfit)?;
        Ok(&self.json)
    }
}
