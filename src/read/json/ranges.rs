//! A pattern that allows each byte a range.

use wide::u8x16;

use super::block::BLOCK;

/// The bytes that one turn of the loop checks.
const STRIDE: usize = 4 * BLOCK;

#[derive(Debug, Default)]
pub struct ByteRanges {
    /// The least that each byte may be.
    lows: Vec<u8>,
    /// By how much each byte may exceed its least value.
    widths: Vec<u8>,
}

impl ByteRanges {
    pub fn push(&mut self, low: u8, high: u8) {
        self.lows.push(low);
        self.widths.push(high - low);
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.lows.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.lows.is_empty()
    }

    /// Says whether the bytes of `text` from `at` on lie in their ranges.
    #[inline(always)]
    pub fn hold_at(&self, text: &[u8], at: usize) -> bool {
        let length = self.len();
        let found = text.get(at..).and_then(|rest| rest.get(..length));
        let (Some(found), Some(widths)) = (found, self.widths.get(..length)) else { return false };
        let all = [found, &self.lows, widths];
        match length {
            STRIDE.. => hold::<STRIDE>(all) == Some(true),
            BLOCK.. => hold::<BLOCK>(all) == Some(true),
            _ => (0..length).all(|place| found[place].wrapping_sub(self.lows[place]) <= widths[place]),
        }
    }
}

/// Checks `N` bytes at a time. The last step overlaps the one before.
#[inline(always)]
fn hold<const N: usize>([found, lows, widths]: [&[u8]; 3]) -> Option<bool> {
    let mut all = excess::<N>(found.last_chunk()?, lows.last_chunk()?, widths.last_chunk()?);
    let (found, lows, widths) = (found.as_chunks().0, lows.as_chunks().0, widths.as_chunks().0);
    for (step, found) in found.iter().enumerate() {
        all |= excess::<N>(found, lows.get(step)?, widths.get(step)?);
    }
    Some(all.simd_eq(u8x16::splat(0)).to_bitmask() == 0xffff)
}

#[inline(always)]
fn excess<const N: usize>(found: &[u8; N], lows: &[u8; N], widths: &[u8; N]) -> u8x16 {
    let mut all = u8x16::splat(0);
    for block in 0..N / BLOCK {
        let load = |bytes: &[u8; N]| u8x16::from_array(bytes.as_chunks().0[block]);
        all |= (load(found) - load(lows)).saturating_sub(load(widths));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_byte_out_of_its_range_is_found_at_any_place_and_length() {
        for length in (1..70).chain([127, 128, 129, 200]) {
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
