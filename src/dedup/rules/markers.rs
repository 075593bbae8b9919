//! A transaction marker or a logical message has no twins, and no row whose order matters.

use super::decision::{Decision, Doubt};
use super::facts::Earlier;
use crate::dedup::Reason;

pub fn decide(earlier: Option<Earlier>) -> Decision {
    earlier.map_or(Decision::pass(Reason::New, Doubt::None), |earlier| Decision::repeat(earlier.original))
}
