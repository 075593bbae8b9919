//! Shows that a topic's keys have moved between partitions, as when partitions are added.
//!
//! It follows the keys with the lowest hashes. That is every key of a small table, and a fair sample of a large one.

use crate::change::RowId;

const SAMPLE: usize = 1_024;

/// Each sampled row and the partition that it was last on, by row.
#[derive(Debug, Default)]
pub struct Homes(Vec<(RowId, usize)>);

impl Homes {
    /// Returns the row's former partition if the sample has changed. For a row that joins it, that is `partition`.
    #[inline(always)]
    pub fn settle(&mut self, row: RowId, partition: usize) -> Option<usize> {
        if self.0.get(SAMPLE - 1).is_some_and(|&(highest, _)| row > highest) {
            return None;
        }
        match self.0.binary_search_by_key(&row, |&(row, _)| row) {
            Ok(found) => Some(std::mem::replace(&mut self.0[found].1, partition)).filter(|&it| it != partition),
            Err(place) => {
                self.0.truncate(SAMPLE - 1);
                self.0.insert(place, (row, partition));
                Some(partition)
            }
        }
    }

    pub fn rows_of(&self, partition: usize) -> impl Iterator<Item = RowId> {
        self.0.iter().filter(move |&&(_, home)| home == partition).map(|&(row, _)| row)
    }
}
