//! The offsets that were dropped lately, for a broker that may deliver them again.

use std::collections::VecDeque;

const MAX_RANGES: usize = 256;

/// Repeats come one after another, so few ranges are needed.
#[derive(Debug, Default)]
pub struct Drops {
    /// The first and last offset of each range, in order.
    pub ranges: VecDeque<(i64, i64)>,
    /// The ranges are complete from this offset on.
    pub known_from: Option<i64>,
}

impl Drops {
    pub fn note(&mut self, offset: i64, is_dropped: bool) {
        self.known_from.get_or_insert(offset);
        match self.ranges.back_mut() {
            _ if !is_dropped => {}
            Some((_, last)) if last.checked_add(1) == Some(offset) => *last = offset,
            _ => self.ranges.push_back((offset, offset)),
        }
        if self.ranges.len() > MAX_RANGES {
            self.known_from = self.ranges.pop_front().map(|(_, last)| last + 1);
        }
    }

    /// Says whether the record at `offset` was dropped, if that is known.
    pub fn contain(&self, offset: i64) -> Option<bool> {
        let range = self.ranges.get(self.ranges.partition_point(|&(_, last)| last < offset));
        (offset >= self.known_from?).then(|| range.is_some_and(|&(first, _)| first <= offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_up_to_the_end_of_a_forgotten_range_are_unknown() {
        let mut drops = Drops::default();
        (0..2 * MAX_RANGES as i64).for_each(|offset| drops.note(offset, offset % 2 == 1));
        assert_eq!([0, 1].map(|offset| drops.contain(offset)), [Some(false), Some(true)]);
        drops.note(10_000, true);
        assert_eq!([1, 2, 3].map(|offset| drops.contain(offset)), [None, Some(false), Some(true)]);
    }
}
