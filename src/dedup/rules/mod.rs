//! From facts to a decision. Each rule has one file here, one section in `docs/rules.md` and one table of cases in
//! `tests/rules/`, all of one name. Start at [`judge`].

mod bare_deletes;
pub mod broker_replays;
mod changes;
mod decision;
mod doubt;
mod events;
mod facts;
mod history;
mod judge;
mod keyless;
mod markers;
pub mod marks;
pub mod outruns;
pub mod rereads;
pub mod rewinds;
mod sinks;
pub mod snapshots;
mod tombstones;
mod truncates;
mod twins;

pub use decision::{Decision, Doubt, Reach};
pub use facts::{
    AgainstMark, Arrival, Clock, Delete, Earlier, Fate, Occurrence, Predecessor, RowHistory, Spread, Subject,
};
pub use history::History;
pub use judge::judge;
