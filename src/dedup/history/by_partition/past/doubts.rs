//! The keys whose last record was still in doubt when it left the window.

use hashbrown::HashMap;

use crate::change::RowId;
use crate::dedup::rules::{Clock, Doubt};

/// What is kept of such a record.
#[derive(Debug, Clone, Copy)]
pub struct Doubted {
    pub clock: Clock,
    pub source: usize,
    pub doubt: Doubt,
}

#[derive(Debug, Default)]
pub struct Doubts {
    pub by_row: HashMap<RowId, Doubted>,
    pub is_unsaved: bool,
}

impl Doubts {
    /// Past `most` keys it gives up the older half, and returns the clock before which every key is then in doubt.
    pub fn insert(&mut self, row: RowId, doubted: Doubted, most: usize) -> Option<Clock> {
        self.by_row.insert(row, doubted);
        self.is_unsaved = true;
        if self.by_row.len() <= most {
            return None;
        }
        let mut clocks = Vec::from_iter(self.by_row.values().map(|it| it.clock));
        let (_, &mut middle, _) = clocks.select_nth_unstable(self.by_row.len() / 2);
        self.by_row.retain(|_, it| it.clock > middle);
        Some(middle)
    }

    #[inline(always)]
    pub fn remove(&mut self, row: RowId) {
        self.is_unsaved |= !self.by_row.is_empty() && self.by_row.remove(&row).is_some();
    }
}
