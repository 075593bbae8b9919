//! As much of Java's object stream as a coordinate uses: block data, texts, and Avro's integers.

use simd_cesu8::mutf8;

use super::CoordinateError;

const SHORT_BLOCK: u8 = 0x77;
const LONG_BLOCK: u8 = 0x7a;
const BLOCK_BYTES: usize = 1024;
const MAX_VARINT_BYTES: usize = 10;

/// Returns an integer as Avro writes it: zigzag, then seven bits a byte. Postcard writes the same.
pub(super) fn varint(number: i64) -> Vec<u8> {
    postcard::to_stdvec(&number).expect("postcard refuses only sequences of unknown length")
}

/// Cuts `data` into blocks where `ObjectOutputStream` does.
pub(super) fn blocks(data: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for block in data.chunks(BLOCK_BYTES) {
        if let Ok(length) = u8::try_from(block.len()) {
            out.extend([SHORT_BLOCK, length]);
        } else {
            out.push(LONG_BLOCK);
            out.extend((block.len() as u32).to_be_bytes());
        }
        out.extend(block);
    }
    out
}

/// Returns what `writeUTF` writes: a length, then the text in modified UTF-8.
pub(super) fn utf(text: &str, field: &str) -> Result<Vec<u8>, CoordinateError> {
    let bytes = mutf8::encode(text);
    let length = u16::try_from(bytes.len()).map_err(|_| {
        CoordinateError::Invalid(format!("{field} takes {} bytes, and the text form holds 65535", bytes.len()))
    })?;
    Ok([&length.to_be_bytes(), &*bytes].concat())
}

/// Reads a stream whose blocks may be cut anywhere. Each method takes a name for errors to use.
pub(super) struct Reader<'a> {
    stream: &'a [u8],
    at: usize,
    left_in_block: u32,
}

impl<'a> Reader<'a> {
    pub(super) fn new(stream: &'a [u8]) -> Self {
        Self { stream, at: 0, left_in_block: 0 }
    }

    pub(super) fn offset(&self) -> usize {
        self.at
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.at == self.stream.len()
    }

    /// Passes over `expected`, which stands outside the blocks.
    pub(super) fn literal(&mut self, expected: &[u8], name: &'static str) -> Result<(), CoordinateError> {
        for &byte in expected {
            let at = self.at;
            if self.left_in_block > 0 || self.unblocked(name)? != [byte] {
                return Err(CoordinateError::Malformed { expected: name, at });
            }
        }
        Ok(())
    }

    /// Takes bytes that stand outside the blocks.
    pub(super) fn unblocked<const N: usize>(&mut self, name: &'static str) -> Result<[u8; N], CoordinateError> {
        let bytes = self.stream[self.at..].first_chunk().ok_or(CoordinateError::Truncated(name))?;
        self.at += N;
        Ok(*bytes)
    }

    pub(super) fn array<const N: usize>(&mut self, name: &'static str) -> Result<[u8; N], CoordinateError> {
        let mut bytes = [0; N];
        for byte in &mut bytes {
            *byte = self.byte(name)?;
        }
        Ok(bytes)
    }

    /// A `length` that the stream cannot hold is refused before anything is allocated.
    pub(super) fn bytes(&mut self, length: usize, name: &'static str) -> Result<Vec<u8>, CoordinateError> {
        if length > self.stream.len() - self.at {
            return Err(CoordinateError::Truncated(name));
        }
        (0..length).map(|_| self.byte(name)).collect()
    }

    pub(super) fn utf(&mut self, name: &'static str) -> Result<String, CoordinateError> {
        let length = u16::from_be_bytes(self.array(name)?);
        let at = self.at;
        let text = mutf8::decode_strict(&self.bytes(length.into(), name)?).map(String::from);
        text.map_err(|_| CoordinateError::Malformed { expected: "text in Java's modified UTF-8", at })
    }

    pub(super) fn varint<T: TryFrom<i64>>(&mut self, name: &'static str) -> Result<T, CoordinateError> {
        let malformed = CoordinateError::Malformed { expected: name, at: self.at };
        let mut bytes = vec![self.byte(name)?];
        while bytes.len() < MAX_VARINT_BYTES && bytes[bytes.len() - 1] >= 0x80 {
            bytes.push(self.byte(name)?);
        }
        postcard::from_bytes::<i64>(&bytes).ok().and_then(|number| number.try_into().ok()).ok_or(malformed)
    }

    fn byte(&mut self, name: &'static str) -> Result<u8, CoordinateError> {
        while self.left_in_block == 0 {
            let at = self.at;
            self.left_in_block = match self.unblocked(name)? {
                [SHORT_BLOCK] => u8::from_be_bytes(self.unblocked(name)?).into(),
                [LONG_BLOCK] => u32::from_be_bytes(self.unblocked(name)?),
                _ => return Err(CoordinateError::Malformed { expected: name, at }),
            };
        }
        self.left_in_block -= 1;
        self.unblocked(name).map(u8::from_be_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_may_be_cut_inside_a_number_or_a_character() {
        let stream: Vec<u8> = utf("é\0🌊", "").unwrap().iter().flat_map(|&byte| [SHORT_BLOCK, 1, byte]).collect();
        assert_eq!(Reader::new(&stream).utf("").unwrap(), "é\0🌊");
    }

    #[test]
    fn half_a_surrogate_pair_is_no_text() {
        let outcome = Reader::new(&blocks(&[0, 3, 0xed, 0xa0, 0xbc])).utf("");
        assert!(matches!(outcome, Err(CoordinateError::Malformed { .. })));
    }

    #[test]
    fn the_extreme_integers_read_back_and_more_than_64_bits_are_refused() {
        let read = |bytes: &[u8]| Reader::new(&blocks(bytes)).varint::<i64>("").ok();
        for number in [i64::MIN, -65, -1, 0, 64, i64::MAX] {
            assert_eq!(read(&varint(number)), Some(number));
        }
        assert_eq!([read(&[&[0xff; 9][..], &[2]].concat()), read(&[0x80; 99])], [None, None]);
    }

    #[test]
    fn a_length_beyond_the_stream_is_refused_at_once() {
        let stream = [LONG_BLOCK, 0x7f, 0xff, 0xff, 0xff, 1];
        assert_eq!(Reader::new(&stream).bytes(usize::MAX, "it"), Err(CoordinateError::Truncated("it")));
    }
}
