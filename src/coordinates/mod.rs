//! Where a record sits in a broker's log, by the rules of Venice's `VeniceChangeCoordinate`.
//!
//! ```
//! use floodmark::coordinates::{Coordinate, Position, Version, decode};
//!
//! let here = Coordinate::new("orders_v9", 3, Position::Offset(42))?;
//! let later = Coordinate::new("orders_v10", 3, Position::Earliest)?;
//! assert!(here.compare(&later)?.is_lt());
//! assert_eq!(here.store_name(), "orders");
//!
//! let text = here.encode(Version::V3)?;
//! assert_eq!(decode(&text)?.coordinate, here);
//! # Ok::<(), floodmark::coordinates::CoordinateError>(())
//! ```

mod coordinate;
mod error;
mod fields;
mod java;
mod position;
mod text;
mod topic;

pub use coordinate::Coordinate;
pub use error::CoordinateError;
pub use fields::Fields;
pub use position::Position;
pub use text::{CutShort, Decoded, Version, decode};
pub use topic::store_name;
