//! A truncate has no key and no twins, can land on any partition, and affects every row.

use super::broker_replays;
use super::decision::{Decision, Doubt, Reach};
use super::facts::{Arrival, Earlier, Spread};
use crate::dedup::Reason;

#[cold]
pub fn decide(earlier: Option<Earlier>, arrival: Arrival, spread: Spread) -> Decision {
    let reason = match earlier {
        Some(earlier) if earlier.is_this_record => return broker_replays::decide(Some(false), Some(earlier.original)),
        // A doubtful record may have brought back a row that the truncate removed.
        Some(earlier) if earlier.has_doubt_since && !earlier.is_elsewhere => Reason::InDoubt,
        Some(earlier) => return Decision::repeat(earlier.original),
        None if arrival.is_fresh => return Decision::pass(Reason::New, Doubt::None),
        None if arrival.may_be_missed => Reason::BeforeWindow,
        None => Reason::OutOfOrder,
    };
    // An old truncate empties the sink, so all that came after it must come again. Rows without a key have an order
    // against it only on a topic of one partition, and one that is merely out of order came from another.
    let orders_keyless_rows = reason != Reason::OutOfOrder && spread != Spread::Several;
    Decision::pass(reason, Doubt::UntilNewChange).reaching(if orders_keyless_rows {
        Reach::EveryRow
    } else {
        Reach::EveryKey
    })
}
