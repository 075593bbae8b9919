//! Finds the chunks that may hold an address.
//!
//! Chunks are not sorted by address: transactions interleave, replays pass in doubt, and logs rewind.

use std::collections::VecDeque;

use crate::dedup::rules::Clock;

/// A search steps over this many spans at once.
const SPANS_PER_BLOCK: usize = 128;

/// The addresses of one source in one chunk.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub lowest: u64,
    pub highest: u64,
    /// A doubtful entry is among them, so a change of an earlier chunk may have passed again here.
    pub has_doubt: bool,
}

impl Span {
    pub fn merged(self, other: Self) -> Self {
        Self {
            lowest: self.lowest.min(other.lowest),
            highest: self.highest.max(other.highest),
            has_doubt: self.has_doubt || other.has_doubt,
        }
    }

    fn may_hold(&self, address: u64, needs_doubt: bool) -> bool {
        (self.lowest..=self.highest).contains(&address) && (self.has_doubt || !needs_doubt)
    }
}

/// One source's spans in one partition, oldest first.
#[derive(Debug, Default)]
pub struct Spans(VecDeque<Block>);

#[derive(Debug)]
struct Block {
    all: Span,
    /// Each after its chunk's name. There is at least one.
    spans: Vec<(Clock, Span)>,
}

impl Spans {
    pub fn push(&mut self, chunk: Clock, span: Span) {
        match self.0.back_mut().filter(|block| block.spans.len() < SPANS_PER_BLOCK) {
            Some(block) => {
                block.all = block.all.merged(span);
                block.spans.push((chunk, span));
            }
            None => self.0.push_back(Block { all: span, spans: vec![(chunk, span)] }),
        }
    }

    /// Forgets the partition's oldest chunk.
    pub fn forget(&mut self, chunk: Clock) {
        self.0.front_mut().into_iter().for_each(|block| block.spans.retain(|&(name, _)| name != chunk));
        self.0.pop_front_if(|block| block.spans.is_empty());
    }

    /// Returns the chunks that may hold `address`, oldest first, from the chunk `start` on.
    pub fn covering(&self, address: u64, start: Clock, needs_doubt: bool) -> impl DoubleEndedIterator<Item = Clock> {
        let first_block = self.0.partition_point(|block| block.spans[0].0 <= start).saturating_sub(1);
        self.0
            .range(first_block..)
            .filter(move |block| block.all.may_hold(address, needs_doubt))
            .flat_map(move |block| &block.spans[block.spans.partition_point(|&(chunk, _)| chunk < start)..])
            .filter(move |(_, span)| span.may_hold(address, needs_doubt))
            .map(|&(chunk, _)| chunk)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_find_what_a_plain_scan_finds() {
        let (mut random, mut spans, mut plain) = (fastrand::Rng::with_seed(1), Spans::default(), VecDeque::new());
        for chunk in 1..1_000 {
            let lowest = if random.u8(..50) == 0 { random.u64(..chunk * 10) } else { chunk * 10 };
            let span = Span { lowest, highest: chunk * 10 + random.u64(..30), has_doubt: random.u8(..9) == 0 };
            spans.push(chunk, span);
            plain.push_back((chunk, span));
            if random.u8(..3) == 0 {
                spans.forget(plain.pop_front().unwrap().0);
            }
            let (address, start, needs_doubt) = (random.u64(..chunk * 10), random.u64(..chunk), random.bool());
            let wanted = plain.iter().filter(|(name, span)| *name >= start && span.may_hold(address, needs_doubt));
            assert!(spans.covering(address, start, needs_doubt).eq(wanted.map(|it| it.0)));
        }
    }
}
