//! What a filter knows: the changes that have passed, and where each partition and source stands.

mod archive;
mod backfill;
mod entry;
mod ledger;
mod mark;
mod partition;
mod partitions;
mod ring;
mod source;
mod visit;
mod window;

pub use archive::Archive;
pub use entry::{Clock, Entry, Flags, MAX_CLOCK};
pub use ledger::{Digest, Ledger, Page, Pages};
pub use mark::Mark;
pub use partition::{OpenDelete, Partition, Standing};
pub use partitions::Partitions;
pub use ring::{Index, Ring};
pub use source::{Rewind, Source};
pub use visit::{Occurrence, Tally};
pub use window::Window;
