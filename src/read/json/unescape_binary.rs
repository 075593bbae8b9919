//! Takes the escapes out of a binary value, as kcat prints Avro. A record has some fifty of them.

use super::block::{BLOCK, Block};

const STRIDE: usize = 2 * BLOCK;
/// The buffer is emptied once it holds this much.
const FULL: usize = 256;

/// No escape of one byte stands for this.
const NONE: u8 = 0xff;
static HEX: [u8; 256] =
    table(b"0123456789abcdefABCDEF", b"\0\x01\x02\x03\x04\x05\x06\x07\x08\t\n\x0b\x0c\r\x0e\x0f\n\x0b\x0c\r\x0e\x0f");
static SHORT: [u8; 256] = table(br#""\/nrtbf"#, b"\"\\/\n\r\t\x08\x0c");

const fn table<const N: usize>(letters: &[u8; N], meanings: &[u8; N]) -> [u8; 256] {
    let (mut table, mut at) = ([NONE; 256], 0);
    while at < N {
        table[letters[at] as usize] = meanings[at];
        at += 1;
    }
    table
}

/// Appends a string's contents from `at`, where many bytes are spelled `\u00XX`. Returns where it stopped: at the
/// closing quote, at an escape of more than one byte, or near the end of `text`.
///
/// One search finds all the escapes in a stride, so no escape waits for the one before it.
#[inline(never)]
pub fn copy_binary_part(text: &[u8], mut at: usize, out: &mut Vec<u8>) -> usize {
    let (mut buffer, mut length) = ([0; FULL + 3 * STRIDE], 0);
    'strides: while let Some(ahead) = text[at..].first_chunk::<{ 2 * STRIDE + 8 }>() {
        let [low, high] = Block::pair_at(ahead, 0).map(|block| block.equal_to(b'"') | block.equal_to(b'\\'));
        let (mut marks, mut from) = (u64::from(low | high << BLOCK) | 1 << STRIDE, 0);
        while from < STRIDE {
            let mark = marks.trailing_zeros() as usize;
            buffer[length..][..STRIDE].copy_from_slice(&ahead[from..][..STRIDE]);
            (length, from) = (length + mark - from, mark);
            if mark == STRIDE {
                break;
            }
            let (byte, spelled) = match ahead[mark..] {
                [b'\\', b'u', b'0', b'0', high @ b'0'..=b'7', low, ..] => (HEX[usize::from(low)] | high << 4, 6),
                [b'\\', letter, ..] => (SHORT[usize::from(letter)], 2),
                _ => (NONE, 0),
            };
            if byte == NONE {
                at += mark;
                break 'strides;
            }
            (buffer[length], length, from) = (byte, length + 1, mark + spelled);
            marks &= !0 << from;
        }
        at += from;
        if length >= FULL {
            out.extend_from_slice(&buffer[..std::mem::take(&mut length)]);
        }
    }
    out.extend_from_slice(&buffer[..length]);
    at
}
