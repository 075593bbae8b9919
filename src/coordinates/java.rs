//! As much of Java's object stream as a coordinate uses: block data and modified UTF-8.

use super::{CoordinateError, varint};

const SHORT_BLOCK: u8 = 0x77;
const LONG_BLOCK: u8 = 0x7a;
const BLOCK_BYTES: usize = 1024;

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

/// Returns what `writeUTF` writes: a length, then each UTF-16 unit in one to three bytes, none of them 0.
pub(super) fn utf(text: &str, field: &str) -> Result<Vec<u8>, CoordinateError> {
    let mut bytes = Vec::new();
    for unit in text.encode_utf16() {
        let continuation = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
        match unit {
            1..0x80 => bytes.push(unit as u8),
            0 | 0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, continuation(0)]),
            0x800.. => bytes.extend([0xe0 | (unit >> 12) as u8, continuation(6), continuation(0)]),
        }
    }
    let length = u16::try_from(bytes.len()).map_err(|_| {
        CoordinateError::Invalid(format!("{field} takes {} bytes, and the text form holds 65535", bytes.len()))
    })?;
    Ok([&length.to_be_bytes(), bytes.as_slice()].concat())
}

fn from_modified_utf8(mut bytes: &[u8]) -> Option<String> {
    let low = |byte: u8| u16::from(byte & 0x3f);
    let mut units = Vec::new();
    loop {
        let (unit, width) = match *bytes {
            [] => return String::from_utf16(&units).ok(),
            [a @ ..0x80, ..] => (u16::from(a), 1),
            [a @ 0xc0..0xe0, b @ 0x80..0xc0, ..] => (low(a) << 6 | low(b), 2),
            [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => (u16::from(a) << 12 | low(b) << 6 | low(c), 3),
            _ => return None,
        };
        units.push(unit);
        bytes = &bytes[width..];
    }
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
        from_modified_utf8(&self.bytes(length.into(), name)?)
            .ok_or(CoordinateError::Malformed { expected: "text in Java's modified UTF-8", at })
    }

    pub(super) fn varint<T: TryFrom<i64>>(&mut self, name: &'static str) -> Result<T, CoordinateError> {
        let mut failure = CoordinateError::Malformed { expected: name, at: self.at };
        let number = varint::decode(std::iter::from_fn(|| self.byte(name).map_err(|error| failure = error).ok()));
        number.and_then(|number| number.try_into().ok()).ok_or(failure)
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
        assert_eq!(from_modified_utf8(&[0xed, 0xa0, 0xbc]), None);
    }

    #[test]
    fn a_length_beyond_the_stream_is_refused_at_once() {
        let stream = [LONG_BLOCK, 0x7f, 0xff, 0xff, 0xff, 1];
        assert_eq!(Reader::new(&stream).bytes(usize::MAX, "it"), Err(CoordinateError::Truncated("it")));
    }
}
