//! A record's key, value and headers, as they cross the ABI: Kafka's zigzag varints, and bytes after their length.

use floodmark::record::Headers;

/// The most that [`add_header`] adds, for a reason.
pub const ADDED_HEADER_BYTES: usize = 64;

/// Debezium's headers are a few hundred bytes together.
pub const MAX_PACKED_HEADER_BYTES: usize = 8 << 10;

/// A longer header, such as a key update's other key, is no position, and is not read.
const MAX_HEADER_BYTES: usize = 1 << 10;

/// Null parts are empty here. What passes is written as it came, so they stay null.
pub struct Parts<'a> {
    pub key: &'a [u8],
    pub value: &'a [u8],
    /// Their count, and then each name and value.
    headers: &'a [u8],
}

impl<'a> Parts<'a> {
    #[inline]
    pub fn of(mut payload: &'a [u8]) -> Option<Self> {
        Some(Self { key: take_bytes(&mut payload)?, value: take_bytes(&mut payload)?, headers: payload })
    }

    /// Returns nothing if the headers are malformed, or more than [`MAX_PACKED_HEADER_BYTES`].
    #[inline]
    pub fn pack_headers<'p>(&self, packed: &'p mut Vec<u8>) -> Option<Headers<'p>> {
        packed.clear();
        let mut rest = self.headers;
        for _ in 0..take_varint(&mut rest)? {
            let (name, value) = (take_bytes(&mut rest)?, take_bytes(&mut rest)?);
            let bytes = 2 * size_of::<u32>() + name.len() + value.len();
            if bytes > MAX_HEADER_BYTES {
                continue;
            }
            if packed.len() + bytes > MAX_PACKED_HEADER_BYTES {
                return None;
            }
            Headers::append(packed, name, value);
        }
        Some(Headers(packed))
    }
}

/// Puts a header after the others, unless the payload is malformed.
pub fn add_header(payload: &mut Vec<u8>, name: &str, value: &str) -> Option<()> {
    let mut rest = Parts::of(payload)?.headers;
    let count_at = payload.len() - rest.len();
    let mut count = Vec::new();
    put_varint(&mut count, u64::try_from(take_varint(&mut rest)?).ok()? + 1);
    payload.splice(count_at..payload.len() - rest.len(), count);
    put_bytes(payload, name.as_bytes());
    put_bytes(payload, value.as_bytes());
    Some(())
}

pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

fn put_varint(out: &mut Vec<u8>, value: u64) {
    let mut zigzag = value << 1;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

#[inline]
pub fn take_varint(input: &mut &[u8]) -> Option<i64> {
    let mut zigzag = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = input.split_off_first()?;
        zigzag |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
        }
    }
    None
}

#[inline]
fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(take_varint(input)?.max(0)).ok()?;
    input.split_off(..length)
}
