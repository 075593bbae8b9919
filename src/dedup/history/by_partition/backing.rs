//! What a memory keeps in the store alone, and fetches only when a record needs it.

use super::entry::Entry;
use super::ledger::Page;
use super::partition::Partition;
use crate::change::{Fingerprint, RowId};
use crate::store::StateError;

/// An entry that has left the window, and its partition's number in the topic if that may be another's.
pub type Archived = (Entry, Option<u32>);

pub trait Backing {
    /// Keeps an entry for the next commit, by its change and by its row.
    fn archive(&mut self, partition: &Partition, entry: Entry);

    fn archived_change(&mut self, partition: &Partition, name: Fingerprint) -> Result<Vec<Archived>, StateError>;

    /// Returns the last entries of `rows`, in `own` or in another partition of its topic.
    fn archived_rows(
        &mut self,
        own: &Partition,
        all: &[Partition],
        rows: &[RowId],
    ) -> Result<Vec<Archived>, StateError>;

    /// A page that was never written, or has been trimmed, is empty. That costs repeats, and never a change.
    fn ledger_page(&mut self, partition: &Partition, number: i64) -> Result<Page, StateError>;
}
