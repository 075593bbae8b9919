//! Brings the next records' partitions into the processor's cache.
//!
//! A partition takes twenty cache lines, which the rules would wait for one after another. Loads that nothing depends
//! on wait together. WebAssembly has no instruction for this.

use std::mem::MaybeUninit;

use super::partitions::Partitions;
use crate::record::Record;

const LINE_BYTES: usize = 64;
/// So many stay in the cache anyway.
const FEW_PARTITIONS: usize = 256;
/// The partitions of so many records fit the processor's first cache.
pub const RECORDS_AHEAD: usize = 16;

impl Partitions {
    pub fn prefetch(&self, records: &[Record<'_>]) {
        if self.all.len() <= FEW_PARTITIONS {
            return;
        }
        // Each pass needs what the one before has loaded.
        let mut found = [None; RECORDS_AHEAD];
        for (found, record) in found.iter_mut().zip(records) {
            *found = self.find(record.topic, record.partition).map(|number| &self.all[number]);
        }
        let partitions = found.into_iter().flatten();
        partitions.clone().for_each(touch);
        for partition in partitions.clone() {
            partition.state.sources.first().map(touch);
            partition.state.milestones.0.last().map(touch);
            partition.ledger.open_page.0.last().map(touch);
        }
        let sources = partitions.filter_map(|partition| partition.state.sources.first());
        sources.filter_map(|source| source.visit.tallies.after(0).next()).for_each(touch);
    }
}

#[inline(always)]
fn touch<T>(value: &T) {
    let bytes = std::ptr::from_ref(value).cast::<MaybeUninit<u8>>();
    for at in (0..size_of::<T>()).step_by(LINE_BYTES).chain([size_of::<T>() - 1]) {
        // SAFETY: the byte lies inside the value, and is not looked at.
        unsafe { bytes.add(at).read_volatile() };
    }
}
