//! A coordinate as the JSON that `floodmark coordinate` prints and takes.

use serde::{Deserialize, Serialize};

use super::position::OFFSET_TYPE;
use super::{Coordinate, CoordinateError, Decoded, Position, Version};

/// The fields of a coordinate. A topic, a partition and an offset are enough to make one.
///
/// ```
/// use floodmark::coordinates::{Fields, Position, Version};
///
/// let (coordinate, version) = Fields::parse(r#"{"topic": "orders_v1", "partition": 3, "offset": 42}"#)?;
/// assert_eq!((coordinate.position(), version), (&Position::Offset(42), Version::V3));
/// # Ok::<(), floodmark::coordinates::CoordinateError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a topic, a partition and an offset")]
pub struct Fields {
    /// The text form. Ignored when read.
    pub text: Option<String>,
    /// The text's version; 3 if left out.
    pub version: Option<i64>,
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The store name. Ignored when read.
    pub store: Option<String>,
    /// The Kafka offset, if the position is one.
    pub offset: Option<i64>,
    /// 0 for an offset, -1 for latest, -2 for earliest, or a plug-in's type.
    pub position_type: Option<i32>,
    /// The position's bytes.
    pub position_hex: Option<String>,
    /// The Java class that reads the position. Version 1 has none.
    pub position_factory: Option<String>,
    /// The consumer's sequence id.
    pub sequence_id: Option<i64>,
    /// The readable form. Ignored when read.
    pub display: Option<String>,
}

impl Fields {
    /// Spells out what `text` was decoded to.
    pub fn describe(text: &str, Decoded { coordinate, version, .. }: &Decoded) -> Self {
        let position = coordinate.position();
        Self {
            text: Some(super::text::trim(text).into()),
            version: Some(*version as i64),
            topic: coordinate.topic().into(),
            partition: coordinate.partition(),
            store: Some(coordinate.store_name().into()),
            offset: if let Position::Offset(offset) = position { Some(*offset) } else { None },
            position_type: Some(position.type_id()),
            position_hex: Some(hex::encode(position.to_bytes())),
            position_factory: coordinate.factory().map(Into::into),
            sequence_id: coordinate.sequence_id(),
            display: Some(coordinate.to_string()),
        }
    }

    /// Reads the JSON, and returns the coordinate and the version that it asks for.
    pub fn parse(json: &str) -> Result<(Coordinate, Version), CoordinateError> {
        let fields: Self = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|cause| CoordinateError::Invalid(cause.to_string()))?;
        let version = fields.version.map(Version::try_from).transpose()?.unwrap_or_default();
        let coordinate = Coordinate::new(&fields.topic, fields.partition, fields.position()?)?;
        Ok((coordinate.with_sequence_id(fields.sequence_id).with_factory(fields.position_factory), version))
    }

    fn position(&self) -> Result<Position, CoordinateError> {
        let type_id = self.position_type.unwrap_or(OFFSET_TYPE);
        let bytes = self.position_hex.as_deref().map(from_hex).transpose()?;
        match (self.offset.map(Position::Offset), bytes) {
            (None, None) if type_id == OFFSET_TYPE => {
                Err(CoordinateError::Invalid("give an offset, or a position_type and a position_hex".into()))
            }
            (None, bytes) => Position::from_wire(type_id, bytes.unwrap_or_default()),
            (Some(offset), bytes)
                if type_id == OFFSET_TYPE && bytes.as_ref().is_none_or(|b| *b == offset.to_bytes()) =>
            {
                Ok(offset)
            }
            (Some(_), _) => Err(CoordinateError::Invalid(
                "offset disagrees with position_type or position_hex; give the position one way".into(),
            )),
        }
    }
}

fn from_hex(text: &str) -> Result<Vec<u8>, CoordinateError> {
    hex::decode(text)
        .map_err(|_| CoordinateError::Invalid(format!("position_hex {text:?} is not pairs of hexadecimal digits")))
}
