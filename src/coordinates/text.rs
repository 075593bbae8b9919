//! Venice's text form: Base64 of a Java object stream. `docs/coordinates.md` has the layout.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{DecodeError, Engine, alphabet};

use super::coordinate::UNDEFINED_SEQUENCE_ID;
use super::java::{self, Reader};
use super::{Coordinate, CoordinateError, Position};

const STREAM_HEADER: &[u8] = b"\xac\xed\x00\x05";
/// The position's class with its serialVersionUID, and then the name of its superclass.
const CLASSES: &[u8] = b"\x73\x72\x00\x37com.linkedin.venice.pubsub.api.PubSubPositionWireFormat\
    \xf0\x21\x99\x8a\x45\xdb\x75\x04\x0c\x00\x00\x78\
    \x72\x00\x2borg.apache.avro.specific.SpecificRecordBase";
/// The superclass's serialVersionUID in Avro 1.9 to 1.11. Other releases differ, so the reader takes any.
const AVRO_UID: [u8; 8] = *b"\xeb\xaf\xe3\xf3\xc7\x20\x1a\xbd";
const CLASSES_END: &[u8] = b"\x0c\x00\x00\x78\x70";
const OBJECT_END: &[u8] = b"\x78";

const PADDING_OPTIONAL: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
const BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, PADDING_OPTIONAL);
const BASE64_WITH_SPARE_BITS: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PADDING_OPTIONAL.with_decode_allow_trailing_bits(true));

/// A version of the text form.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// Topic, partition and position.
    V1 = 1,
    /// Adds the position's factory.
    V2 = 2,
    /// Adds the sequence id.
    #[default]
    V3 = 3,
}

impl TryFrom<i64> for Version {
    type Error = CoordinateError;

    fn try_from(number: i64) -> Result<Self, CoordinateError> {
        match number {
            1 => Ok(Self::V1),
            2 => Ok(Self::V2),
            3 => Ok(Self::V3),
            _ => Err(CoordinateError::UnknownVersion(number)),
        }
    }
}

/// What a text holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decoded {
    /// The coordinate.
    pub coordinate: Coordinate,
    /// The version that the text was read as.
    pub version: Version,
    /// Set if the text lost its end.
    pub warning: Option<CutShort>,
}

/// The warning that a text breaks off after its position, and so reads as version 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the text is cut short after its position, so it was read as version 1; any sequence id is lost")]
pub struct CutShort;

impl Coordinate {
    /// Returns the text that Venice writes in that version.
    ///
    /// It fails rather than drop a sequence id, which only version 3 can hold.
    pub fn encode(&self, version: Version) -> Result<String, CoordinateError> {
        let (topic, partition, position) = (self.topic(), self.partition(), self.position());
        let place = [java::utf(topic, "the topic")?, partition.to_be_bytes().into()].concat();
        let bytes = position.to_bytes();
        let position = [java::varint(position.type_id().into()), java::varint(bytes.len() as i64), bytes].concat();
        let stream = [
            STREAM_HEADER,
            &java::blocks(&place),
            CLASSES,
            &AVRO_UID,
            CLASSES_END,
            &java::blocks(&position),
            OBJECT_END,
            &java::blocks(&encode_tail(self, version)?),
        ];
        Ok(BASE64.encode(stream.concat()))
    }
}

/// Returns what versions 2 and 3 add after the position.
fn encode_tail(coordinate: &Coordinate, version: Version) -> Result<Vec<u8>, CoordinateError> {
    let number = version as i16;
    if coordinate.sequence_id().is_some() && version < Version::V3 {
        return Err(CoordinateError::Invalid(format!(
            "version {number} holds no sequence id; drop it, or use version 3"
        )));
    }
    let mut tail = Vec::new();
    if version >= Version::V2 {
        let factory = coordinate.factory().or(coordinate.position().built_in_factory()).ok_or_else(|| {
            CoordinateError::Invalid(format!("in version {number}, a plug-in's position needs its factory's name"))
        })?;
        tail.extend(number.to_be_bytes());
        tail.extend(java::utf(factory, "the factory")?);
    }
    if version >= Version::V3 {
        tail.extend(coordinate.sequence_id().unwrap_or(UNDEFINED_SEQUENCE_ID).to_be_bytes());
    }
    Ok(tail)
}

/// Reads a text of any version. Padding is optional; whitespace and a byte order mark around it are ignored.
pub fn decode(text: &str) -> Result<Decoded, CoordinateError> {
    let (stream, ends_inside_a_byte) = decode_base64(text)?;
    let mut reader = Reader::new(&stream);
    let coordinate = decode_head(&mut reader)?;
    if reader.is_at_end() {
        return Ok(Decoded { coordinate, version: Version::V1, warning: ends_inside_a_byte.then_some(CutShort) });
    }
    match decode_tail(&mut reader, coordinate.clone()) {
        Err(CoordinateError::Truncated(_)) => Ok(Decoded { coordinate, version: Version::V1, warning: Some(CutShort) }),
        whole_or_wrong => whole_or_wrong,
    }
}

pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// Also says whether the last character holds the first bits of one more byte.
fn decode_base64(text: &str) -> Result<(Vec<u8>, bool), CoordinateError> {
    let text = trim(text);
    if let Some((index, stray)) =
        text.chars().enumerate().find(|(_, c)| !c.is_ascii_alphanumeric() && !"+/=".contains(*c))
    {
        return Err(CoordinateError::NotBase64(format!("character {} is {stray:?}", index + 1)));
    }
    let decoded = match BASE64.decode(text) {
        Err(DecodeError::InvalidLastSymbol(..)) => BASE64_WITH_SPARE_BITS.decode(text).map(|stream| (stream, true)),
        other => other.map(|stream| (stream, false)),
    };
    decoded.map_err(|error| {
        CoordinateError::NotBase64(match error {
            DecodeError::InvalidLength(_) => format!("no Base64 has a length of {}; it may be cut short", text.len()),
            _ => "its padding is misplaced".into(),
        })
    })
}

fn decode_head(reader: &mut Reader) -> Result<Coordinate, CoordinateError> {
    const CLASS: &str = "Venice's position class";
    reader.literal(STREAM_HEADER, "the header of a Java object stream")?;
    let topic = reader.utf("the topic")?;
    let partition = i32::from_be_bytes(reader.array("the partition")?);
    reader.literal(CLASSES, CLASS)?;
    reader.unblocked::<{ AVRO_UID.len() }>(CLASS)?;
    reader.literal(CLASSES_END, CLASS)?;
    let type_id = reader.varint("the position's type")?;
    let length = reader.varint("the position's length")?;
    let bytes = reader.bytes(length, "the position")?;
    reader.literal(OBJECT_END, "the end of the position")?;
    Coordinate::new(topic, partition, Position::from_wire(type_id, bytes)?)
}

/// Like Venice, ignores whatever follows the version's last field.
fn decode_tail(reader: &mut Reader, coordinate: Coordinate) -> Result<Decoded, CoordinateError> {
    let at = reader.offset();
    let version = Version::try_from(i64::from(i16::from_be_bytes(reader.array("the version")?)))?;
    if version == Version::V1 {
        return Err(CoordinateError::Malformed { expected: "no version tag in version 1", at });
    }
    let mut coordinate = coordinate.with_factory(Some(reader.utf("the factory")?));
    if version == Version::V3 {
        coordinate = coordinate.with_sequence_id(Some(i64::from_be_bytes(reader.array("the sequence id")?)));
    }
    Ok(Decoded { coordinate, version, warning: None })
}
