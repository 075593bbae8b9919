//! The memory, opened at one record. `lookup` answers the rules from it, and `recording` remembers their decision.

use hashbrown::HashMap;

use super::entry::Entry;
use super::offsets::{Offsets, Placing};
use super::partition::Partition;
use super::source::Source;
use crate::change::Fingerprint;
use crate::dedup::notices::Notices;

/// Stands in for the source of records that name none, such as transaction markers.
pub const NO_SOURCE: u64 = 0;

/// What the filter knows beside its memory.
pub struct Context<'a> {
    pub partition_counts: &'a HashMap<String, u32>,
    pub notices: &'a mut Notices,
    /// A name for the record's source, in case that is new.
    pub source_label: &'a str,
    /// The record proves nothing once the mark has moved on.
    pub is_transient: bool,
}

pub struct ByPartition<'a, 'b> {
    pub(super) at: &'a mut Offsets<'b>,
    pub(super) placing: Placing,
    pub(super) context: Context<'a>,
    pub(super) found: Found,
}

/// What the questions so far have shown of the record.
#[derive(Default)]
pub(super) struct Found {
    /// The number of its source in the partition, once it has been entered.
    pub source: Option<usize>,
    /// Zero if it has none.
    pub name: Fingerprint,
    pub address: u64,
    /// Nothing that has passed can bear on it, so it needs no look-up.
    pub is_fresh: bool,
    pub is_uncounted: bool,
    /// It has passed before.
    pub is_known: bool,
    /// The entry that it made under another server's position.
    pub claimed: Option<Entry>,
    /// Its key's last entry, once that has been asked for.
    pub latest: Option<Entry>,
    /// The highest address of its key.
    pub highest: Option<u64>,
    /// What its source's visit weighed before it.
    pub visit_weight: usize,
}

impl<'a, 'b> ByPartition<'a, 'b> {
    #[inline(always)]
    pub fn new(at: &'a mut Offsets<'b>, placing: Placing, context: Context<'a>) -> Self {
        Self { at, placing, context, found: Found::default() }
    }

    #[inline(always)]
    pub(super) fn own(&self) -> &Partition {
        &self.at.memory.partitions.all[self.at.partition]
    }

    #[inline(always)]
    pub(super) fn own_mut(&mut self) -> &mut Partition {
        &mut self.at.memory.partitions.all[self.at.partition]
    }

    #[inline(always)]
    pub(super) fn source(&self) -> &Source {
        &self.own().state.sources[self.found.source.expect("the subject has been entered")]
    }

    #[inline(always)]
    pub(super) fn source_mut(&mut self) -> &mut Source {
        let source = self.found.source.expect("the subject has been entered");
        &mut self.own_mut().state.sources[source]
    }
}
