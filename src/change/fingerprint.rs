//! The keyed hashes that stand for a change and for a row.

use std::hash::Hasher;
use std::num::NonZeroU64;

use siphasher::sip128::{Hasher128, SipHasher13};

/// The 128 bits that name one occurrence of a change.
///
/// A change, its twins and its tombstone differ only in `member`, so that a visit can count them by `family`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    pub family: u64,
    pub member: u64,
}

impl Fingerprint {
    /// Names the n-th of several equal changes, counting from 1.
    pub fn occurrence(self, n: u32) -> Self {
        Self { member: self.member.wrapping_add(2 * u64::from(n - 1)), ..self }
    }

    /// Undoes [`Fingerprint::occurrence`], given the low bits of the first occurrence's `member`.
    pub fn twins_before(self, first_member: u32) -> u32 {
        (self.member as u32).wrapping_sub(first_member) / 2
    }

    /// Adds a further part of a record, if there is one. The lowest bit stays, since it marks a tombstone.
    pub(super) fn with(self, part: Option<Self>) -> Self {
        part.map_or(self, |part| Self {
            family: self.family.wrapping_add(part.family),
            member: self.member.wrapping_add(part.member & !1),
        })
    }

    /// Twins differ only in the low bits of `member`; the multiplication spreads them over an index's buckets.
    pub fn short_hash(self) -> u32 {
        (self.member.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    /// Names the tombstone of this delete.
    pub fn tombstone(self) -> Self {
        Self { member: self.member.wrapping_add(1), ..self }
    }
}

/// Stands for one key in one topic.
pub type RowId = NonZeroU64;

/// The key of one topic's hashes.
#[derive(Debug, Clone, Copy, Default)]
pub struct HashKey(u64, u64);

impl HashKey {
    pub fn new(seed: [u64; 2], topic: &str) -> Self {
        let derived = Self(seed[0], seed[1]).hasher().bytes(topic.as_bytes()).finish();
        Self(derived.family, derived.member)
    }

    pub fn hasher(self) -> Fingerprinter {
        Fingerprinter(SipHasher13::new_with_keys(self.0, self.1))
    }

    /// Returns nothing for a record without a key.
    #[inline(always)]
    pub fn row(self, partition: u64, key: &[u8]) -> Option<RowId> {
        if key.is_empty() {
            return None;
        }
        let hash = siphasher::sip::SipHasher13::new_with_keys(self.0 ^ partition, self.1).hash(key);
        Some(RowId::new(hash).unwrap_or(RowId::MIN))
    }
}

/// Hashes a list of parts, each with its length, so that no two lists give the same input.
#[derive(Debug, Clone)]
pub struct Fingerprinter(SipHasher13);

impl Fingerprinter {
    #[inline(always)]
    pub fn word(&mut self, word: u64) -> &mut Self {
        self.0.write_u64(word.to_le());
        self
    }

    /// Feeds whole words only, which spares the hasher its handling of loose bytes.
    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        let (words, rest) = bytes.as_chunks();
        let rest_as_word = match bytes.last_chunk() {
            Some(last) => u64::from_le_bytes(*last).checked_shr(8 * (8 - rest.len() as u32)).unwrap_or(0),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        // A short length shares a word with the loose bytes.
        let short_length = bytes.len().min(0xff) as u64;
        self.word(rest_as_word << 8 | short_length);
        if short_length == 0xff {
            self.word(bytes.len() as u64);
        }
        for word in words {
            self.word(u64::from_le_bytes(*word));
        }
        self
    }

    #[inline(always)]
    pub fn finish(&self) -> Fingerprint {
        let hash = self.0.finish128();
        Fingerprint { family: hash.h1, member: hash.h2 }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_way_to_cut_a_text_in_two_has_its_own_fingerprint() {
        let mut seen = HashSet::new();
        for length in [0, 1, 7, 8, 9, 254, 255, 256, 600] {
            let zeros = vec![0; length];
            for (left, right) in (0..=length).map(|cut| zeros.split_at(cut)) {
                assert!(seen.insert(HashKey::default().hasher().bytes(left).bytes(right).finish()));
            }
        }
    }

    #[test]
    fn every_byte_counts() {
        let mut seen = HashSet::new();
        for (length, changed) in (1..30).flat_map(|length| (0..length).map(move |changed| (length, changed))) {
            let mut text = vec![0; length];
            text[changed] = 0x80;
            assert!(seen.insert(HashKey::default().hasher().bytes(&text).finish()));
        }
    }

    #[test]
    fn the_seed_and_the_topic_change_the_hash() {
        let keys = [([1, 2], "a"), ([1, 3], "a"), ([1, 2], "b")];
        let hashes: HashSet<_> = keys.map(|(seed, topic)| HashKey::new(seed, topic).hasher().finish()).into();
        assert_eq!(hashes.len(), 3);
    }
}
