//! Takes the backslashes out of `\"` and `\\`, 32 bytes at a time. A dump has some eighty of them in each record.

use std::arch::x86_64::*;

const STRIDE: usize = 32;

/// For each set of bytes to leave out of eight, the places of the others.
static KEPT: [u64; 256] = {
    let (mut table, mut left_out) = ([0; 256], 0);
    while left_out < 256 {
        let mut place = 8;
        while place > 0 {
            place -= 1;
            if left_out >> place & 1 == 0 {
                table[left_out] = table[left_out] << 8 | place;
            }
        }
        left_out += 1;
    }
    table
};

/// Appends a string's contents from `at`, and returns where it stopped: at the closing quote, at any other escape, or
/// near the end of `text`. It does nothing on a processor without AVX2.
#[inline]
pub fn copy_simple_part(text: &[u8], at: usize, out: &mut Vec<u8>) -> usize {
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has both features.
        unsafe { copy(text, at, out) }
    } else {
        at
    }
}

#[target_feature(enable = "avx2,popcnt")]
fn copy(text: &[u8], start: usize, out: &mut Vec<u8>) -> usize {
    const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    out.reserve(text.len() - start);
    let (mut at, mut length, mut is_escaped) = (start, out.len(), 0u64);
    let stop = loop {
        let Some(bytes) = text[at..].first_chunk::<STRIDE>() else { break at - is_escaped as usize };
        // SAFETY: `bytes` is as long as the vector.
        let block = unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) };
        let find =
            |byte: u8| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(block, _mm256_set1_epi8(byte as i8))) as u32);
        let (quotes, backslashes) = (find(b'"'), find(b'\\'));

        // In a run of backslashes, every other one starts an escape. The subtraction borrows through each run, and so
        // tells those that begin on an odd bit from those that begin on an even one.
        let candidates = backslashes & !is_escaped;
        let starts = (((candidates << 1 | ODD_BITS) - candidates) ^ ODD_BITS) & candidates;
        let escaped = starts << 1 | is_escaped;

        let shuffle = |part: usize| KEPT[usize::from((starts >> (8 * part)) as u8)].cast_signed();
        const UPPER: i64 = 0x0808_0808_0808_0808;
        let kept = _mm256_shuffle_epi8(
            block,
            _mm256_set_epi64x(shuffle(3) + UPPER, shuffle(2), shuffle(1) + UPPER, shuffle(0)),
        );
        let kept_before = |bit: u32| (bit - (starts & ((1 << bit) - 1)).count_ones()) as usize;
        let parts = [
            _mm256_extract_epi64::<0>(kept),
            _mm256_extract_epi64::<1>(kept),
            _mm256_extract_epi64::<2>(kept),
            _mm256_extract_epi64::<3>(kept),
        ];
        for (part, bit) in parts.into_iter().zip([0, 8, 16, 24]) {
            // SAFETY: no more bytes are written than are read, and there is room for all the rest of `text`.
            unsafe { out.as_mut_ptr().add(length + kept_before(bit)).cast::<i64>().write_unaligned(part) };
        }

        let stops = (escaped & !(quotes | backslashes) | quotes & !escaped) as u32;
        if stops != 0 {
            let bit = stops.trailing_zeros();
            length += kept_before(bit);
            break at + bit as usize - (escaped >> bit & 1) as usize;
        }
        (at, length, is_escaped) = (at + STRIDE, length + kept_before(STRIDE as u32), escaped >> STRIDE);
    };
    // SAFETY: every byte up to `length` has been written.
    unsafe { out.set_len(length) };
    stop
}
