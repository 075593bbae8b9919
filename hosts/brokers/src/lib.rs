//! What the Redpanda transform and the Fluvio SmartModule share: their settings, suppression, and their log.

mod outcome;
mod settings;
mod summary;
mod suppress;

pub use outcome::Outcome;
pub use settings::{Broker, Settings};
pub use summary::Summary;
pub use suppress::Suppressor;
