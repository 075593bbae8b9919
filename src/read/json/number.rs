//! Whole numbers, never read through a float: positions use all 64 bits.

use wide::bytemuck::cast;
use wide::{i16x8, u8x16, u16x8, u64x2};

use super::block::{BLOCK, Block};

/// Reads digits, and nothing else, as a number.
#[inline(always)]
pub fn unsigned(digits: &[u8]) -> Option<u64> {
    // Positions and times have 9 to 16 digits. Their first eight and their last eight overlap.
    let (Some(first), Some(last), 9..=16) = (digits.first_chunk(), digits.last_chunk(), digits.len()) else {
        return of_any_length(digits);
    };
    let value = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes) ^ u64::from_le_bytes([b'0'; 8]);
    sixteen_digits(cast([value(first) << (8 * (16 - digits.len())), value(last)]))
}

#[inline(never)]
fn of_any_length(digits: &[u8]) -> Option<u64> {
    // Nineteen digits cannot overflow.
    if !(1..=19).contains(&digits.len()) {
        return wide(digits)?.try_into().ok();
    }
    digits.iter().try_fold(0, |number, byte| byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0')))
}

/// Reads the digits that `text` begins with.
#[inline(always)]
pub fn leading(text: &[u8]) -> Option<u64> {
    let length = match Block::at(text, 0).digits().trailing_ones() as usize {
        BLOCK => text.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        length => length,
    };
    unsigned(text.get(..length)?)
}

/// Reads digits after an optional minus sign.
#[inline(always)]
pub fn signed(text: &[u8]) -> Option<i64> {
    match text {
        [b'-', digits @ ..] => 0i64.checked_sub_unsigned(unsigned(digits)?),
        digits => unsigned(digits)?.try_into().ok(),
    }
}

/// Reads up to 128 bits' worth of digits.
pub fn wide(digits: &[u8]) -> Option<u128> {
    digits.first().filter(|first| first.is_ascii_digit())?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// Appends a number's digits.
#[inline]
pub fn write(number: i64, text: &mut Vec<u8>) {
    let (mut digits, mut rest) = ([b'-'; 20], number.unsigned_abs());
    let length = usize::from(number < 0) + 1 + rest.checked_ilog10().unwrap_or(0) as usize;
    for digit in digits[usize::from(number < 0)..length].iter_mut().rev() {
        (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
    }
    // A copy of fixed length needs no call.
    text.extend(digits);
    text.truncate(text.len() - digits.len() + length);
}

/// Adds up neighbouring digits, then pairs, then fours.
#[inline(always)]
fn sixteen_digits(digits: u8x16) -> Option<u64> {
    if digits.min(u8x16::splat(9)).simd_eq(digits).to_bitmask() != 0xffff {
        return None;
    }
    let pairs: i16x8 = cast((cast::<_, u16x8>(digits) * u16x8::splat(10 << 8 | 1)) >> 8);
    let fours: u64x2 = cast(pairs.dot(i16x8::from([100, 1, 100, 1, 100, 1, 100, 1])));
    let [high, low] = fours.to_array().map(|fours| fours.wrapping_mul(10_000 << 32 | 1) >> 32);
    Some(high * 100_000_000 + low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_the_standard_library_reads_them() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..50_000 {
            let mut text = (random.i128(..) >> random.u32(60..128)).to_string();
            if random.u8(..4) == 0 {
                text.insert(random.usize(1..=text.len()), random.choice(['/', ':', '.', 'e', ' ', 'ÿ']).unwrap());
            }
            assert_eq!(signed(text.as_bytes()), text.parse().ok(), "{text}");
            assert_eq!(unsigned(text.as_bytes()), text.parse().ok(), "{text}");
            assert_eq!(
                leading(text.as_bytes()),
                text.split(|it: char| !it.is_ascii_digit()).next().unwrap().parse().ok()
            );
        }
        assert_eq!([signed(b""), signed(b"-"), signed(b"-9223372036854775808")], [None, None, Some(i64::MIN)]);
    }
}
