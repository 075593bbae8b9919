//! Exports [`crate::coordinates`].

use super::bindings::exports::floodmark::cdc::coordinates as wit;
use super::{Component, Error};
use crate::coordinates::{self, Coordinate, CoordinateError, Fields, Position};

impl wit::Guest for Component {
    fn create(
        topic: String,
        partition: i32,
        position: wit::Position,
        sequence_id: Option<i64>,
    ) -> Result<wit::Coordinate, Error> {
        Ok(Coordinate::new(topic, partition, position.into())?.with_sequence_id(sequence_id).into())
    }

    fn compare(a: wit::Coordinate, b: wit::Coordinate) -> Result<i8, Error> {
        Ok(checked(a)?.compare(&checked(b)?)? as i8)
    }

    fn equal(a: wit::Coordinate, b: wit::Coordinate) -> Result<bool, Error> {
        Ok(checked(a)? == checked(b)?)
    }

    fn hash(coordinate: wit::Coordinate) -> Result<u64, Error> {
        Ok(checked(coordinate)?.stable_hash())
    }

    fn store_name(topic: String) -> String {
        coordinates::store_name(&topic).into()
    }

    fn display(coordinate: wit::Coordinate) -> Result<String, Error> {
        Ok(checked(coordinate)?.to_string())
    }

    fn encode(coordinate: wit::Coordinate, version: u8) -> Result<String, Error> {
        Ok(checked(coordinate)?.encode(i64::from(version).try_into()?)?)
    }

    fn decode(text: String) -> Result<wit::Decoded, Error> {
        let decoded = coordinates::decode(&text)?;
        Ok(wit::Decoded {
            coordinate: decoded.coordinate.into(),
            version: decoded.version as u8,
            warning: decoded.warning.map(|warning| warning.to_string()),
        })
    }

    fn text_to_json(text: String) -> Result<String, Error> {
        let fields = Fields::describe(&text, &coordinates::decode(&text)?);
        Ok(serde_json::to_string(&fields).expect("strings and integers always serialize"))
    }

    fn json_to_text(json: String) -> Result<String, Error> {
        let (coordinate, version) = Fields::parse(&json)?;
        Ok(coordinate.encode(version)?)
    }
}

fn checked(given: wit::Coordinate) -> Result<Coordinate, CoordinateError> {
    let coordinate = Coordinate::new(given.topic, given.partition, given.position.into())?;
    Ok(coordinate.with_sequence_id(given.sequence_id).with_factory(given.factory))
}

impl From<CoordinateError> for Error {
    fn from(error: CoordinateError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<Coordinate> for wit::Coordinate {
    fn from(coordinate: Coordinate) -> Self {
        Self {
            topic: coordinate.topic().into(),
            partition: coordinate.partition(),
            position: coordinate.position().clone().into(),
            sequence_id: coordinate.sequence_id(),
            factory: coordinate.factory().map(Into::into),
        }
    }
}

impl From<wit::Position> for Position {
    fn from(position: wit::Position) -> Self {
        match position {
            wit::Position::Offset(offset) => Self::Offset(offset),
            wit::Position::Earliest => Self::Earliest,
            wit::Position::Latest => Self::Latest,
            wit::Position::Plugin(wit::PluginPosition { type_id, bytes }) => Self::Plugin { type_id, bytes },
        }
    }
}

impl From<Position> for wit::Position {
    fn from(position: Position) -> Self {
        match position {
            Position::Offset(offset) => Self::Offset(offset),
            Position::Earliest => Self::Earliest,
            Position::Latest => Self::Latest,
            Position::Plugin { type_id, bytes } => Self::Plugin(wit::PluginPosition { type_id, bytes }),
        }
    }
}
