//! Finds the fields of a JSON value: by a stencil, by a shape, or else by serde_json.

mod outline;
mod shape;
mod stencil;

pub use shape::Shapes;
