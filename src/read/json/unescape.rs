//! Turns a JSON string back into the bytes that it stands for.

use super::block::{BLOCK, Block};

/// Appends the contents of the string that starts at `at` to `out`, and returns the place after it.
///
/// Bytes that are not UTF-8 are kept, since kcat prints binary values raw.
pub fn unescape(text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<usize> {
    text.get(at).filter(|&&first| first == b'"')?;
    let mut at = at + 1;
    // A string that holds JSON has an escape among its first bytes.
    #[cfg(target_arch = "x86_64")]
    if Block::at(text, at).equal_to(b'\\') != 0 {
        at = match text.get(at + 1) {
            // A framed value starts with `\u0000`.
            Some(b'u') => super::unescape_binary::copy_binary_part(text, at, out),
            _ => super::unescape_avx2::copy_simple_part(text, at, out),
        };
    }
    while at < text.len() {
        let block = Block::at(text, at);
        let plain = (block.equal_to(b'"') | block.equal_to(b'\\') | 1 << BLOCK).trailing_zeros() as usize;
        out.extend(block.bytes());
        out.truncate(out.len() - BLOCK + plain);
        at += plain;
        if plain < BLOCK {
            if text[at] == b'"' {
                return Some(at + 1);
            }
            at = escape(text, at + 1, out)?;
        }
    }
    None
}

/// Appends the character whose escape starts just before `at`, and returns the place after it.
#[inline]
fn escape(text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<usize> {
    out.push(match *text.get(at)? {
        itself @ (b'"' | b'\\' | b'/') => itself,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'f' => 0x0c,
        b'u' => return unicode_escape(text, at + 1, out),
        _ => return None,
    });
    Some(at + 1)
}

fn unicode_escape(text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<usize> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 4)?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let first = unit(at)?;
    // kcat spells most bytes of Avro this way.
    if first < 0x80 {
        out.push(first as u8);
        return Some(at + 4);
    }
    let low_surrogate = super::has_at(text, at + 4, b"\\u").then(|| unit(at + 6)).flatten();
    let character = char::decode_utf16([first].into_iter().chain(low_surrogate)).next()?.ok()?;
    out.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(at + 6 * character.len_utf16() - 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::json::arbitrary;

    fn unescaped(text: &[u8]) -> Option<(Vec<u8>, usize)> {
        let mut out = Vec::new();
        unescape(text, 0, &mut out).map(|end| (out, end))
    }

    #[test]
    fn a_string_reads_as_serde_json_wrote_it() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let original: String = (0..random.usize(..4)).map(|_| arbitrary::text(&mut random)).collect();
            let written = serde_json::to_string(&original).unwrap();
            let text = format!("{written},{}", arbitrary::text(&mut random));
            assert_eq!(unescaped(text.as_bytes()), Some((original.into_bytes(), written.len())), "{text}");
            assert_eq!(unescaped(&written.as_bytes()[..random.usize(..written.len())]), None, "{written}");
        }
    }

    #[test]
    fn any_run_of_quotes_and_backslashes_reads_back_across_the_ends_of_blocks() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..20_000 {
            let pieces =
                if random.bool() { &['"', '\\', 'a'][..] } else { &['"', '"', '\\', '\\', '\\', 'a', 'b', 'c', '\n'] };
            let original: String = (0..random.usize(..120)).map(|_| random.choice(pieces).unwrap()).collect();
            let written = serde_json::to_string(&original).unwrap();
            let text = format!("{written}{}", "\\\"".repeat(random.usize(..30)));
            assert_eq!(unescaped(text.as_bytes()), Some((original.into_bytes(), written.len())), "{text}");
        }
    }

    #[test]
    fn a_binary_value_reads_as_it_does_behind_plain_text() {
        let mut random = fastrand::Rng::with_seed(9);
        let pieces =
            [r"\u0000", r"\u001F", r"\u007f", r"\u00e9", r"\n", r"\\", r#"\""#, "a", "é", "plain text of some length"];
        for _ in 0..5_000 {
            let mut contents: String = (0..random.usize(..150)).map(|_| random.choice(pieces).unwrap()).collect();
            contents += random.choice(["", "", "", r"\u000g", r"\x", r"\"]).unwrap();
            let rest = format!("\\u0000{contents}\"{}", " ".repeat(random.usize(..90)));
            let plain = unescaped(format!("\"{:BLOCK$}{rest}", "").as_bytes());
            let expected = plain.map(|(bytes, end)| (bytes[BLOCK..].to_vec(), end - BLOCK));
            assert_eq!(unescaped(format!("\"{rest}").as_bytes()), expected, "{rest}");
        }
    }

    #[test]
    fn unicode_escapes_and_raw_bytes_are_kept() {
        assert_eq!(unescaped(br#""\u003c\u00e9\ud83d\ude00\/""#).unwrap().0, "<é😀/".as_bytes());
        assert_eq!(unescaped(b"\"\\u0000\xff\"").unwrap().0, [0, 255]);
    }

    #[test]
    fn a_wrong_escape_is_refused() {
        for text in [r#""\x""#, r#""\u12""#, r#""\ud83d""#, r#""\u+123""#] {
            assert_eq!(unescaped(text.as_bytes()), None, "{text}");
        }
    }
}
