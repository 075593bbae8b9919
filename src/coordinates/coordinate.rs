//! A coordinate, and its order.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::xxh3_64;

use super::{CoordinateError, Position, store_name, topic};

/// What stands for "no sequence id" in the text form.
pub(super) const UNDEFINED_SEQUENCE_ID: i64 = -1;

/// A topic, a partition and a position in it.
///
/// Equality and the hash use those three alone. There is no [`Ord`]: see [`Coordinate::compare`].
#[derive(Debug, Clone)]
pub struct Coordinate {
    topic: String,
    partition: i32,
    position: Position,
    sequence_id: Option<i64>,
    factory: Option<String>,
}

impl Coordinate {
    /// Makes a coordinate. It fails for an offset below -1, or a plug-in that has a built-in type.
    pub fn new(topic: impl Into<String>, partition: i32, position: Position) -> Result<Self, CoordinateError> {
        position.validate()?;
        Ok(Self { topic: topic.into(), partition, position, sequence_id: None, factory: None })
    }

    /// Sets the number that a consumer gave the record. As in Venice, -1 means none.
    pub fn with_sequence_id(self, sequence_id: Option<i64>) -> Self {
        Self { sequence_id: sequence_id.filter(|&id| id != UNDEFINED_SEQUENCE_ID), ..self }
    }

    /// Names the Java class that reads the position. Only a plug-in's position needs one.
    pub fn with_factory(self, factory: Option<String>) -> Self {
        Self { factory, ..self }
    }

    /// Returns the topic.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// Returns the partition's number.
    pub fn partition(&self) -> i32 {
        self.partition
    }

    /// Returns the position.
    pub fn position(&self) -> &Position {
        &self.position
    }

    /// Returns the consumer's sequence id, if there is one.
    pub fn sequence_id(&self) -> Option<i64> {
        self.sequence_id
    }

    /// Returns the factory, if one was set or decoded.
    pub fn factory(&self) -> Option<&str> {
        self.factory.as_deref()
    }

    /// Returns the Venice store that the topic belongs to, or `""`.
    pub fn store_name(&self) -> &str {
        store_name(&self.topic)
    }

    /// Compares by sequence id if both have one, else by topic, and then by position.
    ///
    /// This is no total order, so do not sort by it: three coordinates, of which only two have a
    /// sequence id, can form a cycle. It fails across partitions, and where only a plug-in could tell.
    pub fn compare(&self, other: &Self) -> Result<Ordering, CoordinateError> {
        if self.partition != other.partition {
            return Err(CoordinateError::OtherPartition(self.partition, other.partition));
        }
        if let (Some(ours), Some(theirs)) = (self.sequence_id, other.sequence_id) {
            return Ok(ours.cmp(&theirs));
        }
        match topic::compare(&self.topic, &other.topic) {
            Ordering::Equal => self.position.compare(&other.position),
            by_topic => Ok(by_topic),
        }
    }

    /// Returns a hash that equal coordinates share, and that is the same on every host and in every run.
    pub fn stable_hash(&self) -> u64 {
        let parts: [&[u8]; 5] = [
            &(self.topic.len() as u64).to_be_bytes(),
            self.topic.as_bytes(),
            &self.partition.to_be_bytes(),
            &self.position.type_id().to_be_bytes(),
            &self.position.to_bytes(),
        ];
        xxh3_64(&parts.concat())
    }

    fn identity(&self) -> (&str, i32, &Position) {
        (&self.topic, self.partition, &self.position)
    }
}

impl PartialEq for Coordinate {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Coordinate {}

impl Hash for Coordinate {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl fmt::Display for Coordinate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { topic, partition, position, .. } = self;
        write!(f, "VeniceChangeCoordinate{{topic-partition={topic}-{partition}, pubSubPosition={position}}}")
    }
}
