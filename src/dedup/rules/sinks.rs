//! Doubt lets known repeats pass so that a sink that applies changes by key catches up. A sink that only appends has
//! no row to leave in the past, and would count those repeats twice.

use super::facts::Earlier;
use crate::dedup::{Settings, Sink};

/// Says whether a known change is dropped whatever has passed since. One that may be a miscounted twin never is.
pub fn ignores_doubt(earlier: &Earlier, settings: &Settings) -> bool {
    settings.sink == Sink::Append && !earlier.may_be_miscounted && !earlier.lies_ahead
}
