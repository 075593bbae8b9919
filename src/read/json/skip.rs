//! Finds the end of a value without building it.

use super::block::{BLOCK, Block};

/// Returns the place just after the value that starts at `at`, or nothing if it is cut short.
///
/// Inside strings, objects and arrays it follows only quotes, escapes and the depth of brackets.
#[inline(always)]
pub fn skip_value(text: &[u8], at: usize) -> Option<usize> {
    let word = |word: &[u8]| super::has_at(text, at, word).then_some(at + word.len());
    match text.get(at)? {
        b'0'..=b'9' | b'-' => Some(skip_number(text, at + 1)),
        b'"' => skip_string(text, at + 1),
        b'{' | b'[' => skip_nested(text, at + 1),
        b'n' => word(b"null"),
        b't' => word(b"true"),
        b'f' => word(b"false"),
        _ => None,
    }
}

#[inline(always)]
fn skip_number(text: &[u8], mut at: usize) -> usize {
    at += Block::at(text, at).digits().trailing_ones() as usize;
    while matches!(text.get(at), Some(b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')) {
        at += 1;
    }
    at
}

#[inline(always)]
fn skip_string(text: &[u8], mut at: usize) -> Option<usize> {
    while at < text.len() {
        let block = Block::at(text, at);
        let (mut quotes, mut backslashes) = (block.equal_to(b'"'), block.equal_to(b'\\'));
        let mut escaped = 0;
        while backslashes != 0 {
            escaped = 2 << backslashes.trailing_zeros();
            backslashes &= (backslashes - 1) & !escaped;
            quotes &= !escaped;
        }
        if quotes != 0 {
            return Some(at + quotes.trailing_zeros() as usize + 1);
        }
        at += BLOCK + (escaped >> BLOCK) as usize;
    }
    None
}

fn skip_nested(text: &[u8], mut at: usize) -> Option<usize> {
    const STRIDE: usize = 2 * BLOCK;
    let (mut depth, mut quotes_before) = (1usize, 0u32);
    while at < text.len() {
        let [low, high] = Block::pair_at(text, at);
        let mut quotes = low.equal_to(b'"') | high.equal_to(b'"') << BLOCK;
        let mut marks = low.brackets_and_backslashes() | high.brackets_and_backslashes() << BLOCK;
        let mut stride = STRIDE;
        while marks != 0 {
            let bit = marks.trailing_zeros();
            marks &= marks - 1;
            match *text.get(at + bit as usize)? {
                b'\\' if bit as usize == STRIDE - 1 => stride += 1,
                b'\\' => {
                    quotes &= !(2 << bit);
                    marks &= !(2 << bit);
                }
                // A byte lies in a string if an odd number of quotes come before it.
                _ if (quotes_before ^ (quotes & ((1 << bit) - 1)).count_ones()) & 1 == 1 => {}
                b'{' | b'[' => depth += 1,
                b'}' | b']' if depth == 1 => return Some(at + bit as usize + 1),
                b'}' | b']' => depth -= 1,
                _ => return None,
            }
        }
        quotes_before ^= quotes.count_ones();
        at += stride;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::json::arbitrary;

    #[test]
    fn a_value_ends_where_serde_json_ended_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let value = arbitrary::value(&mut random, 3);
            let written = if random.bool() { format!("{value}") } else { format!("{value:#}") };
            let text = format!("x:{written},{}", arbitrary::text(&mut random));
            assert_eq!(skip_value(text.as_bytes(), 2), Some(2 + written.len()), "{text}");
        }
    }

    #[test]
    fn a_value_that_is_cut_short_has_no_end() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let value = arbitrary::value(&mut random, 3);
            let text = value.to_string().into_bytes();
            if !value.is_number() {
                assert_eq!(skip_value(&text[..random.usize(..text.len())], 0), None, "{value}");
            }
        }
    }
}
