//! A pattern that allows each byte a range.

use wide::u8x16;

use super::block::{BLOCK, Block};

#[derive(Debug, Default)]
pub struct ByteRanges {
    /// For each block, the least that its bytes may be, and by how much they may exceed that.
    blocks: Vec<[[u8; BLOCK]; 2]>,
    length: usize,
}

impl ByteRanges {
    pub fn push(&mut self, low: u8, high: u8) {
        let (block, place) = (self.length / BLOCK, self.length % BLOCK);
        self.blocks.resize(block + 1, [[0; BLOCK], [u8::MAX; BLOCK]]);
        (self.blocks[block][0][place], self.blocks[block][1][place]) = (low, high - low);
        self.length += 1;
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Says whether the bytes of `text` from `at` on lie in their ranges.
    #[inline(always)]
    pub fn hold_at(&self, text: &[u8], at: usize) -> bool {
        let Some((last, whole)) = self.blocks.split_last() else { return true };
        let Some(found) = text.get(at..).and_then(|rest| rest.get(..self.length)) else { return false };
        let excess = |bytes: [u8; BLOCK], [low, width]: &[[u8; BLOCK]; 2]| {
            (u8x16::from_array(bytes) - u8x16::from_array(*low)).saturating_sub(u8x16::from_array(*width))
        };
        let in_last = excess(Block::at(text, at + whole.len() * BLOCK).bytes(), last);
        let all = found.as_chunks().0.iter().zip(whole).fold(in_last, |all, (bytes, it)| all | excess(*bytes, it));
        all.simd_eq(u8x16::splat(0)).to_bitmask() == 0xffff
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_byte_out_of_its_range_is_found_at_any_place_and_length() {
        for length in 1..50 {
            let mut ranges = ByteRanges::default();
            (0..length).for_each(|_| ranges.push(5, 7));
            assert!(!ranges.hold_at(&vec![6; length + 1], 2));
            for (place, byte) in (0..length + 3).flat_map(|place| (4..=8).map(move |byte| (place, byte))) {
                let mut text = vec![6; length + 3];
                text[place] = byte;
                assert_eq!(ranges.hold_at(&text, 2), (5..=7).contains(&byte) || !(2..length + 2).contains(&place));
            }
        }
    }
}
