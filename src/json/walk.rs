//! Steps through an object or an array, and leaves each value to the caller.

use super::{skip_value, skip_whitespace};

/// Calls `member` with each name, as written but for its quotes, and the place of its value.
/// That returns the place after the value, and this returns the place after the object.
#[inline(always)]
pub fn members<'a>(
    text: &'a [u8],
    at: usize,
    mut member: impl FnMut(&'a [u8], usize) -> Option<usize>,
) -> Option<usize> {
    items(text, at, *b"{}", |at| {
        text.get(at).filter(|&&first| first == b'"')?;
        let name_end = skip_value(text, at)?;
        let colon = skip_whitespace(text, name_end);
        text.get(colon).filter(|&&byte| byte == b':')?;
        member(&text[at + 1..name_end - 1], skip_whitespace(text, colon + 1))
    })
}

/// Returns each name and value, as written, if `object` is one and nothing more.
pub fn all_members(object: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let mut found = Vec::new();
    let member = |name, at| skip_value(object, at).inspect(|&end| found.push((name, &object[at..end])));
    (members(object, 0, member)? == object.len()).then_some(found)
}

/// The same as [`members`] for the elements of an array.
pub fn elements(text: &[u8], at: usize, element: impl FnMut(usize) -> Option<usize>) -> Option<usize> {
    items(text, at, *b"[]", element)
}

#[inline(always)]
fn items(
    text: &[u8],
    at: usize,
    [open, close]: [u8; 2],
    mut item: impl FnMut(usize) -> Option<usize>,
) -> Option<usize> {
    text.get(at).filter(|&&first| first == open)?;
    let mut at = skip_whitespace(text, at + 1);
    if text.get(at) == Some(&close) {
        return Some(at + 1);
    }
    loop {
        at = skip_whitespace(text, item(at)?);
        match *text.get(at)? {
            b',' => at = skip_whitespace(text, at + 1),
            byte => return (byte == close).then_some(at + 1),
        }
    }
}
