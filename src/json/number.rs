//! Whole numbers, never read through a float: positions use all 64 bits.

/// Reads digits, and nothing else, as a number.
#[inline]
pub fn unsigned(digits: &[u8]) -> Option<u64> {
    // Nineteen digits cannot overflow.
    if !(1..=19).contains(&digits.len()) {
        return wide(digits)?.try_into().ok();
    }
    let (eights, rest) = digits.as_chunks();
    let mut number = 0;
    for eight in eights {
        number = number * 100_000_000 + eight_digits(*eight)?;
    }
    rest.iter().try_fold(number, |number, byte| byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0')))
}

/// Reads digits after an optional minus sign.
#[inline]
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

/// Adds up neighbouring digits, then pairs, then fours, all within one word.
#[inline]
fn eight_digits(bytes: [u8; 8]) -> Option<u64> {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(bytes) ^ (0x30 * EACH_BYTE);
    if (digits | digits.wrapping_add(6 * EACH_BYTE)) & (0xf0 * EACH_BYTE) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours * 10_000 + (fours >> 32)) & 0xffff_ffff)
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
        }
        assert_eq!([signed(b""), signed(b"-"), signed(b"-9223372036854775808")], [None, None, Some(i64::MIN)]);
    }
}
