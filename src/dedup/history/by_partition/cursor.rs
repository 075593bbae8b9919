//! The memory, opened at one record. `lookup` answers the rules from it, and `recording` remembers their decision.

use hashbrown::HashMap;

use super::entry::Entry;
use super::offsets::{Offsets, Placing};
use super::partition::Partition;
use super::source::Source;
use crate::change::{Change, Event, Fingerprint, Naming, Reader, Reading, RowId};
use crate::dedup::notices::Notices;

/// What the filter knows beside its memory.
pub struct Context<'a> {
    pub partition_counts: &'a HashMap<String, u32>,
    pub notices: &'a mut Notices,
    /// It has just read the record.
    pub reader: &'a mut Reader,
    /// Reads the record once more.
    pub read: &'a dyn Fn(&mut Reader, &Naming) -> Reading,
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
    /// Which of several equal changes in its visit it is. Zero if it has not been counted.
    pub occurrence: u32,
    /// Its count over its topic, if it has no key.
    pub dealt: Option<Dealt>,
    /// The topic had counted such a record before.
    pub has_counts: bool,
    /// It is a twin that has passed in a doubt that still stands.
    pub is_doubtful_twin: bool,
    /// It has passed before.
    pub is_known: bool,
    /// The entry that it made under another server's position.
    pub claimed: Option<Entry>,
    /// Its key's last entry in the window, once that has been asked for.
    pub latest: Option<Entry>,
    /// The highest address of its key.
    pub highest: Option<u64>,
    /// What its source's visit weighed before it.
    pub visit_weight: usize,
}

/// A record without a key, as its whole topic counts it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Dealt {
    /// What it says, without its partition.
    pub name: Fingerprint,
    /// Stands for that and its run.
    pub counter: RowId,
    /// Which of its run's equal records it is.
    pub occurrence: u32,
    /// Its run has sent the position from its start.
    pub is_whole: bool,
}

impl<'a, 'b> ByPartition<'a, 'b> {
    #[inline(always)]
    pub fn new(at: &'a mut Offsets<'b>, placing: Placing, context: Context<'a>) -> Self {
        Self { at, placing, context, found: Found::default() }
    }

    /// Returns the name that `change`, the record in hand, has under another naming.
    pub(super) fn name_under(&mut self, naming: &Naming, change: &Change) -> Option<Fingerprint> {
        let (Event::Change(other) | Event::Tombstone(Some(other))) =
            (self.context.read)(self.context.reader, naming).event
        else {
            return None;
        };
        Some(if change.server == 0 { other.without_server() } else { other }.fingerprint)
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
