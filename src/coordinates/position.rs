//! A place within one partition.

use std::cmp::Ordering;
use std::fmt;

use super::{CoordinateError, java};

pub(super) const OFFSET_TYPE: i32 = 0;
const LATEST_TYPE: i32 = -1;
const EARLIEST_TYPE: i32 = -2;

/// A place within one partition of a broker's log.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Position {
    /// A Kafka offset, at least -1.
    Offset(i64),
    /// Below every other position.
    Earliest,
    /// Above every other position.
    Latest,
    /// Bytes that only a Venice plug-in understands.
    Plugin {
        /// The plug-in's type, which is none of 0, -1 and -2.
        type_id: i32,
        /// The position, in the plug-in's own encoding.
        bytes: Vec<u8>,
    },
}

impl Position {
    pub(super) fn from_wire(type_id: i32, bytes: Vec<u8>) -> Result<Self, CoordinateError> {
        let position = match type_id {
            OFFSET_TYPE => postcard::take_from_bytes(&bytes).ok().map(|(offset, rest)| (Self::Offset(offset), rest)),
            LATEST_TYPE => Some((Self::Latest, &bytes[..])),
            EARLIEST_TYPE => Some((Self::Earliest, &bytes[..])),
            _ => return Ok(Self::Plugin { type_id, bytes }),
        };
        position.and_then(|(position, rest)| rest.is_empty().then_some(position)).ok_or_else(|| {
            let expected = if type_id == OFFSET_TYPE { "one Avro integer" } else { "no bytes" };
            CoordinateError::Invalid(format!(
                "a position of type {type_id} holds {expected}, not {:?}",
                hex::encode(&bytes)
            ))
        })
    }

    pub(super) fn type_id(&self) -> i32 {
        match self {
            Self::Offset(_) => OFFSET_TYPE,
            Self::Earliest => EARLIEST_TYPE,
            Self::Latest => LATEST_TYPE,
            Self::Plugin { type_id, .. } => *type_id,
        }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Offset(offset) => java::varint(*offset),
            Self::Earliest | Self::Latest => Vec::new(),
            Self::Plugin { bytes, .. } => bytes.clone(),
        }
    }

    pub(super) fn built_in_factory(&self) -> Option<&'static str> {
        match self {
            Self::Offset(_) => Some("com.linkedin.venice.pubsub.adapter.kafka.common.ApacheKafkaOffsetPositionFactory"),
            Self::Earliest => Some("com.linkedin.venice.pubsub.EarliestPositionFactory"),
            Self::Latest => Some("com.linkedin.venice.pubsub.LatestPositionFactory"),
            Self::Plugin { .. } => None,
        }
    }

    pub(super) fn validate(&self) -> Result<(), CoordinateError> {
        match self {
            Self::Offset(offset @ ..-1) => Err(CoordinateError::Invalid(format!("offset {offset} is below -1"))),
            Self::Plugin { type_id: type_id @ (OFFSET_TYPE | LATEST_TYPE | EARLIEST_TYPE), .. } => {
                Err(CoordinateError::Invalid(format!("position type {type_id} is built in, so it is no plug-in's")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn compare(&self, other: &Self) -> Result<Ordering, CoordinateError> {
        match (self, other) {
            _ if self == other => Ok(Ordering::Equal),
            (Self::Earliest, _) | (_, Self::Latest) => Ok(Ordering::Less),
            (Self::Latest, _) | (_, Self::Earliest) => Ok(Ordering::Greater),
            (Self::Offset(ours), Self::Offset(theirs)) => Ok(ours.cmp(theirs)),
            _ => Err(CoordinateError::PluginOrder(self.type_id(), other.type_id())),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset(offset) => write!(f, "ApacheKafkaOffsetPosition{{{offset}}}"),
            Self::Earliest => f.write_str("EARLIEST"),
            Self::Latest => f.write_str("LATEST"),
            Self::Plugin { type_id, bytes } => {
                write!(f, "PluginPosition{{type={type_id}, bytes={}}}", hex::encode(bytes))
            }
        }
    }
}
