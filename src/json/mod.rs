//! The pieces of JSON that are read with SIMD. serde_json is the oracle of each.

mod block;
pub mod number;
mod ranges;
mod skip;
mod unescape;
#[cfg(target_arch = "x86_64")]
mod unescape_avx2;
mod walk;

pub use block::has_at;
pub use ranges::ByteRanges;
pub use skip::skip_value;
pub use unescape::unescape;
pub use walk::{all_members, elements, members};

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

#[cfg(test)]
pub mod arbitrary {
    //! Random JSON, rich in the bytes that the scanner treats specially.

    use serde_json::Value;

    pub fn text(random: &mut fastrand::Rng) -> String {
        const PIECES: [&str; 14] =
            ["\"", "\\", "{", "}", "[", "]", "|", ",", "\n", "é", "😀", "\u{1}", "a", "plain text"];
        (0..random.usize(..24)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
    }

    pub fn value(random: &mut fastrand::Rng, depth: u32) -> Value {
        match random.u8(..if depth == 0 { 5 } else { 7 }) {
            0 => Value::Null,
            1 => random.bool().into(),
            2 => (random.i64(..) >> random.u32(..64)).into(),
            3 => (random.f64() * 10f64.powi(random.i32(-30..30))).into(),
            4 => text(random).into(),
            5 => (0..random.usize(..4)).map(|_| value(random, depth - 1)).collect(),
            _ => Value::Object((0..random.usize(..4)).map(|_| (text(random), value(random, depth - 1))).collect()),
        }
    }
}
