//! What a memory keeps in the store alone, and fetches only when a record needs it.

use super::entry::Entry;
use super::ledger::Page;
use super::partition::Partition;
use super::past::Summary;
use crate::change::{Fingerprint, RowId};
use crate::dedup::rules::Clock;
use crate::store::StateError;

/// An entry that has left the window, and its partition's number in the topic if that may be another's.
pub type Archived = (Entry, Option<u32>);

pub trait Backing {
    /// Keeps a chunk of the history for the next commit, unless too many wait for that already.
    fn keep_chunk(&mut self, partition: &Partition, summary: &Summary, entries: &[Entry]) -> bool;

    fn forget_chunk(&mut self, partition: &Partition, first: Clock);

    /// Returns the entries of a chunk that has been kept. One that is missing is an error.
    fn chunk(&mut self, partition: &Partition, first: Clock) -> Result<Vec<Entry>, StateError>;

    /// Keeps an entry for the next commit, by its name.
    fn archive(&mut self, partition: &Partition, entry: Entry);

    fn archived_change(&mut self, partition: &Partition, name: Fingerprint) -> Result<Vec<Archived>, StateError>;

    /// Returns the last entries of `rows`, in `own` or in another partition of its topic. Only format versions
    /// 1 and 2 have written any.
    fn archived_rows(
        &mut self,
        own: &Partition,
        all: &[Partition],
        rows: &[RowId],
    ) -> Result<Vec<Archived>, StateError>;

    /// A page that was never written, or has been trimmed, is empty. That costs repeats, and never a change.
    fn ledger_page(&mut self, partition: &Partition, number: i64) -> Result<Page, StateError>;
}
