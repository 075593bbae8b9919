//! The memory of a host that names partitions and has a store: the changes that have passed, and where each partition
//! and source stands. Its offsets, GTIDs and run ids are further ways to know a record.

mod backfill;
mod backing;
mod cursor;
mod dealing;
mod drops;
mod entry;
mod failovers;
mod ledger;
mod lookup;
mod memory;
mod milestones;
mod offsets;
mod overtaking;
mod partition;
mod partitions;
mod past;
mod prefetch;
mod recording;
mod runs;
mod source;
mod tallies;
mod visit;
mod window;

pub use backfill::Backfill;
pub use backing::{Archived, Backing};
pub use cursor::{ByPartition, Context};
pub use drops::Drops;
pub use entry::{Entry, MAX_CLOCK, Tag};
pub use failovers::Transactions;
pub use ledger::{Digest, Digester, Ledger, Page};
pub use memory::Memory;
pub use offsets::{Offsets, Placing};
pub use partition::{LastChange, OpenDelete, Partition, PartitionState};
pub use partitions::Partitions;
pub use past::{Doubted, Past, Sealed, Span, Summary};
pub use prefetch::RECORDS_AHEAD;
pub use runs::{Beginning, Runs, Stretch};
pub use source::{Frontier, Rewind, Source};
pub use tallies::Tally;
pub use visit::Visit;
pub use window::Window;
