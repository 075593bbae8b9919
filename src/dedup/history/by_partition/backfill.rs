//! The offsets that a sink is owed again, because a record from before them has passed after them.

use std::ops::RangeInclusive;

use crate::dedup::rules::Clock;

const MAX_RANGES: usize = 8;

#[derive(Debug, Default)]
pub struct Backfill {
    /// In order. There are several only if the reader has jumped over some.
    pub owed: Vec<RangeInclusive<i64>>,
    /// When the first record passed below the top. Only the keys that have passed since then are owed anything.
    pub since: Option<Clock>,
    /// Every row is owed, as after a truncate.
    pub is_total: bool,
}

impl Backfill {
    pub fn owes(&self, offset: i64) -> bool {
        self.owed.iter().any(|range| range.contains(&offset))
    }

    /// Takes note that the record at `offset` has passed, at the time `now`, although the partition had reached `top`.
    pub fn reopen(&mut self, offset: i64, top: i64, now: Clock, is_total: bool) {
        self.since.get_or_insert(now);
        self.is_total |= is_total;
        self.settle(offset..=i64::MAX);
        self.owed.extend((offset < top).then(|| offset + 1..=top));
    }

    pub fn end_if_paid(&mut self) {
        if self.owed.is_empty() {
            *self = Self::default();
        }
    }

    /// Takes note that the reader has gone through these offsets.
    pub fn settle(&mut self, read: RangeInclusive<i64>) {
        if self.owed.is_empty() {
            return;
        }
        let (first, last) = read.into_inner();
        let sides = |owed: &RangeInclusive<i64>| {
            let above = (last < *owed.end()).then(|| (last + 1).max(*owed.start())..=*owed.end());
            [Some(*owed.start()..=(first - 1).min(*owed.end())), above]
        };
        self.owed = self.owed.iter().flat_map(sides).flatten().filter(|side| !side.is_empty()).collect();
        if self.owed.len() >= MAX_RANGES {
            // Joining the lowest two can only let more pass.
            let lowest = self.owed.remove(0);
            self.owed[0] = *lowest.start()..=*self.owed[0].end();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_reader_jumps_over_stays_owed() {
        let mut backfill = Backfill::default();
        backfill.reopen(1, 9, 5, false);
        backfill.settle(2..=3);
        backfill.settle(6..=9);
        assert_eq!(Vec::from_iter((0..12).filter(|&offset| backfill.owes(offset))), [4, 5]);
    }

    #[test]
    fn many_jumps_take_bounded_room_and_forgive_nothing() {
        let mut backfill = Backfill::default();
        backfill.reopen(0, 100, 5, false);
        (1..50).for_each(|half| backfill.settle(2 * half..=2 * half));
        assert!(backfill.owed.len() <= MAX_RANGES && (0..50).all(|half| backfill.owes(2 * half + 1)));
    }
}
