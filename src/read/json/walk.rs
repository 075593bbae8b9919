//! Steps through an object or an array, and leaves each value to the caller.

use super::skip_value;

/// Enough for an envelope or a marker, so that their lists never grow.
const USUAL_MEMBERS: usize = 8;

/// Calls `member` with each name, as written but for its quotes, and the place of its value.
/// `member` returns the place after the value. The result is the place after the object.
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
    let mut found = Vec::with_capacity(USUAL_MEMBERS);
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

/// Returns a value without its quotes, unless it is null or empty. Escapes stay.
#[inline]
pub fn unquoted(value: &[u8]) -> Option<&[u8]> {
    match value {
        [] | [b'n', b'u', b'l', b'l'] | [b'"', b'"'] => None,
        [b'"', text @ .., b'"'] | text => Some(text),
    }
}

/// Returns the name and value of an object's only member.
pub fn only_member(object: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut found = None;
    members(object, 0, |name, at| {
        let end = skip_value(object, at)?;
        found.replace((name, object.get(at..end)?)).is_none().then_some(end)
    })?;
    found
}

/// Returns the first place from `at` that holds no JSON whitespace.
#[inline]
pub fn skip_whitespace(text: &[u8], mut at: usize) -> usize {
    while matches!(text.get(at), Some(b' ' | b'\t' | b'\r' | b'\n')) {
        at += 1;
    }
    at
}
