//! The functions of `wit/coordinates.wit`, which gives their rules.

use std::cmp::Ordering;

use crate::bindings::exports::floodmark::cdc::coordinates::Guest;
use crate::coordinate::{Coordinate, Decoded, Position};
use crate::instance::Sandbox;
use crate::{Error, Instance};

/// Where a record sits in its broker's log, by the rules of Venice.
///
/// ```
/// use floodmark_host::{Instance, coordinate::Position, stores::MemoryStore};
///
/// let mut instance = Instance::new(MemoryStore::default())?;
/// let mut coordinates = instance.coordinates();
/// let coordinate = coordinates.create("orders_v3", 0, &Position::Offset(7), None)?;
/// let text = coordinates.encode(&coordinate, 3)?;
/// assert_eq!(coordinates.decode(&text)?.coordinate.position, Position::Offset(7));
/// # Ok::<(), floodmark_host::Error>(())
/// ```
pub struct Coordinates<'a>(&'a mut Instance);

impl Instance {
    /// Returns the functions on coordinates. None of them touches the store.
    pub fn coordinates(&mut self) -> Coordinates<'_> {
        Coordinates(self)
    }
}

impl Coordinates<'_> {
    /// Checks the parts, and returns them as a coordinate.
    pub fn create(
        &mut self,
        topic: &str,
        partition: i32,
        position: &Position,
        sequence_id: Option<i64>,
    ) -> Result<Coordinate, Error> {
        Ok(self.call(|guest, sandbox| guest.call_create(sandbox, topic, partition, position, sequence_id))??)
    }

    /// Compares two coordinates of one partition. This is no total order.
    pub fn compare(&mut self, a: &Coordinate, b: &Coordinate) -> Result<Ordering, Error> {
        Ok(self.call(|guest, sandbox| guest.call_compare(sandbox, a, b))??.cmp(&0))
    }

    /// Says whether topic, partition and position are the same.
    pub fn equal(&mut self, a: &Coordinate, b: &Coordinate) -> Result<bool, Error> {
        Ok(self.call(|guest, sandbox| guest.call_equal(sandbox, a, b))??)
    }

    /// Returns a hash that equal coordinates share, on every host.
    pub fn hash(&mut self, coordinate: &Coordinate) -> Result<u64, Error> {
        Ok(self.call(|guest, sandbox| guest.call_hash(sandbox, coordinate))??)
    }

    /// Returns the Venice store that a topic belongs to.
    pub fn store_name(&mut self, topic: &str) -> Result<String, Error> {
        self.call(|guest, sandbox| guest.call_store_name(sandbox, topic))
    }

    /// Returns Venice's readable form.
    pub fn display(&mut self, coordinate: &Coordinate) -> Result<String, Error> {
        Ok(self.call(|guest, sandbox| guest.call_display(sandbox, coordinate))??)
    }

    /// Returns the text that Venice writes in `version` 1, 2 or 3.
    pub fn encode(&mut self, coordinate: &Coordinate, version: u8) -> Result<String, Error> {
        Ok(self.call(|guest, sandbox| guest.call_encode(sandbox, coordinate, version))??)
    }

    /// Reads such a text.
    pub fn decode(&mut self, text: &str) -> Result<Decoded, Error> {
        Ok(self.call(|guest, sandbox| guest.call_decode(sandbox, text))??)
    }

    /// Decodes a text into one line of JSON.
    pub fn text_to_json(&mut self, text: &str) -> Result<String, Error> {
        Ok(self.call(|guest, sandbox| guest.call_text_to_json(sandbox, text))??)
    }

    /// Encodes such JSON.
    pub fn json_to_text(&mut self, json: &str) -> Result<String, Error> {
        Ok(self.call(|guest, sandbox| guest.call_json_to_text(sandbox, json))??)
    }

    fn call<T>(&mut self, function: impl FnOnce(&Guest, &mut Sandbox) -> wasmtime::Result<T>) -> Result<T, Error> {
        self.0.call(|exports, sandbox| function(exports.floodmark_cdc_coordinates(), sandbox))
    }
}
