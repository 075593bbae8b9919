//! The rule itself, over watermarks that are already in memory.

use std::collections::BTreeMap;

use super::{Change, Delta, Partition};

/// Watermarks in memory. Forgetting a watermark is safe: it costs a recompute, and never skips one.
pub trait Marks {
    /// Returns the partition's watermark, if it is known.
    fn watermark(&self, partition: &Partition) -> Option<i64>;

    /// Sets the partition's watermark. `source_ts` is never below what [`Marks::watermark`] just returned.
    fn advance(&mut self, partition: &Partition, source_ts: i64);
}

impl Marks for BTreeMap<Partition, i64> {
    fn watermark(&self, partition: &Partition) -> Option<i64> {
        self.get(partition).copied()
    }

    fn advance(&mut self, partition: &Partition, source_ts: i64) {
        self.insert(partition.clone(), source_ts);
    }
}

/// Drops the partitions whose watermark is strictly newer than the change, and advances the rest.
///
/// Returns the rest in their order, or nothing if none is left. The whole view comes back as it is.
pub fn decide(marks: &mut impl Marks, Change { source_ts, delta }: Change) -> Option<Delta> {
    let Delta::Partitions(mut partitions) = delta else { return Some(Delta::WholeView) };
    partitions.retain(|partition| {
        // A tie applies: two changes can commit within one tick of the source's clock.
        let applies = marks.watermark(partition).is_none_or(|watermark| watermark <= source_ts);
        if applies {
            marks.advance(partition, source_ts);
        }
        applies
    });
    (!partitions.is_empty()).then_some(Delta::Partitions(partitions))
}
