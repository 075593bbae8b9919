//! A [`Store`] on a bucket that has no order and no batches, such as `wasi:keyvalue`.

use super::{Pair, Store, StoreError, Write};

/// Leaves the rest of the bucket to others.
const NAME_PREFIX: &str = "floodmark-";

/// A map from names to bytes.
pub trait Bucket {
    /// Returns a value.
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// Sets a value or, without one, deletes it.
    fn set(&mut self, name: &str, value: Option<&[u8]>) -> Result<(), StoreError>;

    /// Gives `take` every name, in any order and perhaps more than once.
    fn list(&mut self, take: &mut dyn FnMut(String)) -> Result<(), StoreError>;
}

/// Writes a step at a time, in order, and scans by listing the whole bucket.
#[derive(Debug)]
pub struct Unordered<B> {
    bucket: B,
    /// The rest of the last scan, so that its next page needs no listing.
    unfinished: Option<Listing>,
}

#[derive(Debug)]
struct Listing {
    prefix: Vec<u8>,
    next_start: Vec<u8>,
    /// The highest first.
    keys: Vec<Vec<u8>>,
}

impl<B: Bucket> Unordered<B> {
    /// Keeps its pairs in `bucket`.
    pub fn new(bucket: B) -> Self {
        Self { bucket, unfinished: None }
    }

    fn list(&mut self, prefix: &[u8], start: &[u8]) -> Result<Vec<Vec<u8>>, StoreError> {
        let (wanted, mut keys) = (name_of(prefix), Vec::new());
        self.bucket.list(&mut |name| {
            let digits = name.strip_prefix(NAME_PREFIX).filter(|_| name.starts_with(&wanted));
            keys.extend(digits.and_then(|digits| hex::decode(digits).ok()).filter(|key| key.as_slice() >= start));
        })?;
        keys.sort_unstable_by(|left, right| right.cmp(left));
        keys.dedup();
        Ok(keys)
    }
}

impl<B: Bucket> Store for Unordered<B> {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        keys.iter().map(|key| self.bucket.get(&name_of(key))).collect()
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        let mut keys = match self.unfinished.take() {
            Some(listing) if listing.prefix == prefix && listing.next_start == start => listing.keys,
            _ => self.list(prefix, start)?,
        };
        let mut page = Vec::new();
        while let Some(key) = keys.pop_if(|_| page.len() < limit as usize) {
            page.extend(self.bucket.get(&name_of(&key))?.map(|value| (key, value)));
        }
        self.unfinished = page.last().filter(|_| !keys.is_empty()).map(|(last, _)| Listing {
            prefix: prefix.into(),
            next_start: [last.as_slice(), &[0]].concat(),
            keys,
        });
        Ok(page)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        if batch.iter().any(|(_, value)| value.is_some()) {
            self.unfinished = None;
        }
        batch.iter().try_for_each(|(key, value)| self.bucket.set(&name_of(key), value.as_deref()))
    }
}

/// Hexadecimal digits suit every bucket, and keep a key's prefixes.
fn name_of(key: &[u8]) -> String {
    format!("{NAME_PREFIX}{}", hex::encode(key))
}
