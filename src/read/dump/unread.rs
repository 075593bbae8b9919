//! The parts of a line that are not understood. They may be what tells two records apart, so they go with the record.

use std::ops::Range;

use crate::read::record::Headers;

/// The length and name of the first header, whose value holds the parts, packed as headers are.
const MARK: &[u8; 20] = b"\x10\0\0\0floodmark.unread";

/// Returns the name and text of each part of a record's line that was not understood.
#[inline(always)]
pub fn unread_parts(headers: Headers<'_>) -> Option<Headers<'_>> {
    headers.0.first_chunk().filter(|&first| first == MARK)?;
    headers.iter().next().map(|(_, parts)| Headers(parts))
}

/// Appends `parts` and then a copy of the `headers` in `data`, and returns where they all lie.
#[cold]
pub fn put_before(parts: &[u8], headers: Range<usize>, data: &mut Vec<u8>) -> Range<usize> {
    let start = data.len();
    Headers::append(data, &MARK[size_of::<u32>()..], parts);
    data.extend_from_within(headers);
    start..data.len()
}
