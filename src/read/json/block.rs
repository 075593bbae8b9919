//! Sixteen bytes at a time.

use wide::u8x16;

pub const BLOCK: usize = 16;

/// The bytes from some place in a text. Its masks have one bit a byte, and none past the text's end.
#[derive(Clone, Copy)]
pub struct Block(u8x16);

impl Block {
    #[inline(always)]
    pub fn at(text: &[u8], at: usize) -> Self {
        match text.get(at..).and_then(<[u8]>::first_chunk) {
            Some(bytes) => Self(u8x16::from_array(*bytes)),
            None => Self::padded(text, at),
        }
    }

    #[inline(always)]
    pub fn pair_at(text: &[u8], at: usize) -> [Self; 2] {
        match text.get(at..).and_then(<[u8]>::first_chunk::<{ 2 * BLOCK }>) {
            Some(bytes) => [0, 1].map(|half| Self(u8x16::from_array(bytes.as_chunks().0[half]))),
            None => [Self::at(text, at), Self::padded(text, at + BLOCK)],
        }
    }

    #[inline(never)]
    fn padded(text: &[u8], at: usize) -> Self {
        let rest = text.get(at..).unwrap_or_default();
        // Shifting the text's last block avoids a copy of unknown length, which is a host call in WebAssembly.
        let bytes = match text.last_chunk() {
            Some(last) => u128::from_le_bytes(*last).checked_shr(8 * (BLOCK - rest.len()) as u32).unwrap_or(0),
            None => rest.iter().rfold(0, |bytes, &byte| bytes << 8 | u128::from(byte)),
        };
        Self(u8x16::from_array(bytes.to_le_bytes()))
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; BLOCK] {
        self.0.to_array()
    }

    #[inline(always)]
    pub fn equal_to(self, byte: u8) -> u32 {
        self.0.simd_eq(u8x16::splat(byte)).to_bitmask()
    }

    #[inline(always)]
    pub fn digits(self) -> u32 {
        Self::between(self.0, b'0', b'9')
    }

    /// Finds `[`, `\`, `]`, `{`, `|` and `}`, which one comparison covers.
    #[inline(always)]
    pub fn brackets_and_backslashes(self) -> u32 {
        Self::between(self.0 | u8x16::splat(0x20), b'{', b'}')
    }

    #[inline(always)]
    fn between(bytes: u8x16, low: u8, high: u8) -> u32 {
        let above_low = bytes - u8x16::splat(low);
        above_low.min(u8x16::splat(high - low)).simd_eq(above_low).to_bitmask()
    }
}

/// Says whether `text` holds `expected` at `at`. WebAssembly's `memcmp` goes a byte at a time.
#[inline(always)]
pub fn has_at(text: &[u8], at: usize, expected: &[u8]) -> bool {
    let Some(found) = text.get(at..).and_then(|rest| rest.get(..expected.len())) else { return false };
    if let (Some(found_end), Some(expected_end)) = (found.last_chunk(), expected.last_chunk()) {
        let blocks = found.as_chunks().0.iter().zip(expected.as_chunks().0);
        let difference = |left: &[u8; BLOCK], right: &[u8; BLOCK]| u8x16::from_array(*left) ^ u8x16::from_array(*right);
        let all = blocks.fold(difference(found_end, expected_end), |all, (left, right)| all | difference(left, right));
        return all.simd_eq(u8x16::splat(0)).to_bitmask() == 0xffff;
    }
    if expected.len() >= 8 {
        return found.first_chunk::<8>() == expected.first_chunk() && found.last_chunk::<8>() == expected.last_chunk();
    }
    if expected.len() >= 4 {
        return found.first_chunk::<4>() == expected.first_chunk() && found.last_chunk::<4>() == expected.last_chunk();
    }
    found.iter().zip(expected).all(|(left, right)| left == right)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_byte_is_found_at_any_place_and_length() {
        let text: Vec<u8> = (1..60).collect();
        for length in 0..=text.len() - 3 {
            assert!(has_at(&text, 3, &text[3..3 + length]));
            for wrong in 0..length {
                let mut expected = text[3..3 + length].to_vec();
                expected[wrong] = 0;
                assert!(!has_at(&text, 3, &expected));
            }
        }
        assert!(!has_at(&text, 58, &[59, 0]));
    }

    #[test]
    fn a_block_is_padded_with_zeros_past_the_end() {
        for length in 0..40 {
            let text: Vec<u8> = (1..=length).collect();
            for at in 0..42 {
                let expected: [u8; BLOCK] = std::array::from_fn(|step| text.get(at + step).copied().unwrap_or(0));
                assert_eq!(Block::at(&text, at).bytes(), expected);
            }
        }
    }
}
