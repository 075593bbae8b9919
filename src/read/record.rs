//! What a broker delivers.

/// One record, borrowed from the host's buffer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Record<'a> {
    /// Empty if it is not known.
    pub topic: &'a str,
    /// Records that give none are read as one partition.
    pub partition: Option<u32>,
    /// The record's place in its partition.
    pub offset: Option<i64>,
    /// The broker's timestamp, in milliseconds since 1970 UTC.
    pub timestamp_ms: Option<i64>,
    /// Empty if there is none.
    pub key: &'a [u8],
    /// Empty for a tombstone.
    pub value: &'a [u8],
    /// The record's headers, in order.
    pub headers: Headers<'a>,
}

/// A record's headers in packed form: each name and each value after its length, a little-endian `u32`.
///
/// ```
/// use floodmark::record::Headers;
///
/// let mut packed = Vec::new();
/// Headers::append(&mut packed, b"__op", b"d");
/// assert_eq!(Headers(&packed).get(b"__op"), Some(&b"d"[..]));
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Headers<'a>(pub &'a [u8]);

impl<'a> Headers<'a> {
    /// Adds one header to `packed`. A null value is given as an empty one.
    pub fn append(packed: &mut Vec<u8>, name: &[u8], value: &[u8]) {
        for part in [name, value] {
            packed.extend((part.len() as u32).to_le_bytes());
            packed.extend_from_slice(part);
        }
    }

    /// Returns each name and value, as far as the packed form is whole.
    pub fn iter(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let mut rest = self.0;
        let mut next_part = move || {
            let (length, tail) = rest.split_first_chunk()?;
            let (part, tail) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            rest = tail;
            Some(part)
        };
        std::iter::from_fn(move || Some((next_part()?, next_part()?)))
    }

    /// Returns the value of the last header with this name, as Kafka's clients do.
    pub fn get(self, name: &[u8]) -> Option<&'a [u8]> {
        self.iter().filter(|header| header.0 == name).last().map(|header| header.1)
    }
}
