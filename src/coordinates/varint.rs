//! Avro's integers: zigzag, then seven bits a byte, lowest first.

pub(super) fn encode(number: i64) -> Vec<u8> {
    let mut rest = ((number << 1) ^ (number >> 63)).cast_unsigned();
    let mut bytes = Vec::new();
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
    bytes
}

/// Takes one number from `bytes`. It gives nothing if they end first, or it outgrows 64 bits.
pub(super) fn decode(bytes: impl Iterator<Item = u8>) -> Option<i64> {
    let mut zigzag = 0u128;
    for (index, byte) in bytes.take(10).enumerate() {
        zigzag |= u128::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            let zigzag = u64::try_from(zigzag).ok()?;
            return Some((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_extremes_read_back() {
        for number in [i64::MIN, -65, -1, 0, 64, i64::MAX] {
            assert_eq!(decode(encode(number).into_iter()), Some(number));
        }
    }

    #[test]
    fn more_than_64_bits_are_refused() {
        assert_eq!(decode([0xff; 9].into_iter().chain([2])), None);
        assert_eq!(decode(std::iter::repeat(0x80)), None);
    }
}
