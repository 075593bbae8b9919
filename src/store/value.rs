//! A stored value: the format version, postcard, and a checksum of both and of the key.

use std::cell::Cell;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub use super::interface::FORMAT_VERSION;
use super::{StateError, Write, key};

/// Bytes after their length. Unlike a slice, they are written in one copy.
#[derive(Debug, Deserialize)]
pub struct Bytes<'a>(pub &'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// Returns the step that stores `value` at `key`.
pub fn put(key: Vec<u8>, value: &impl Serialize) -> Write {
    thread_local! {
        /// A value that grew in place would be copied each time that it doubled, and keep the slack.
        static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    }
    let mut scratch = SCRATCH.take();
    scratch.push(FORMAT_VERSION);
    let mut scratch = postcard::to_extend(value, scratch)
        .expect("postcard refuses only sequences of unknown length, and the state has none");
    let bytes = [&scratch[..], &checksum(&key, &scratch)].concat();
    scratch.clear();
    SCRATCH.set(scratch);
    (key, Some(bytes))
}

/// Returns the format version that a stored value claims.
pub fn version(bytes: &[u8]) -> Option<u8> {
    bytes.first().copied()
}

/// Reads the value that [`put`] stored at `key`, in this release or an earlier one.
pub fn decode<'a, T: Deserialize<'a>>(key: &[u8], bytes: &'a [u8]) -> Result<T, StateError> {
    if let Some(version) = version(bytes).filter(|version| !(1..=FORMAT_VERSION).contains(version)) {
        return Err(StateError::UnknownVersion { key: key::readable(key), version });
    }
    match bytes.split_last_chunk() {
        Some((covered @ [_, body @ ..], sum)) if *sum == checksum(key, covered) => {
            postcard::from_bytes(body).map_err(|cause| StateError::damaged(key, cause))
        }
        _ => Err(StateError::damaged(key, "its checksum is wrong")),
    }
}

fn checksum(key: &[u8], bytes: &[u8]) -> [u8; 4] {
    (xxh3_64_with_seed(bytes, xxh3_64(key)) as u32).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored() -> Vec<u8> {
        put(b"k".to_vec(), &(7u64, "seven")).1.unwrap()
    }

    #[test]
    fn a_value_reads_back() {
        assert_eq!(decode(b"k", &stored()), Ok((7u64, "seven")));
    }

    #[test]
    fn every_flipped_bit_and_every_cut_is_an_error() {
        let good = stored();
        for bit in 0..good.len() * 8 {
            let mut bad = good.clone();
            bad[bit / 8] ^= 1 << (bit % 8);
            assert!(decode::<(u64, &str)>(b"k", &bad).is_err());
            assert!(decode::<(u64, &str)>(b"k", &good[..bit / 8]).is_err());
        }
    }

    #[test]
    fn a_value_under_another_key_is_damaged() {
        assert!(matches!(decode::<(u64, &str)>(b"j", &stored()), Err(StateError::Damaged { .. })));
    }

    #[test]
    fn a_newer_format_is_named() {
        assert_eq!(decode::<u8>(b"k", &[99, 0]), Err(StateError::UnknownVersion { key: "k".into(), version: 99 }));
    }
}
