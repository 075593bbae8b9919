//! Stores a long value as several records, so that none can pass a broker's limit.
//!
//! Under its own key such a value has a zero, the number of its further pieces, and its first piece. A whole value
//! begins with its format version, which is never zero. This is part of the stored format.

use floodmark_host::stores::{Pair, Store, StoreError, Write};

use super::history_topic::is_chunk;

const PIECE_BYTES: usize = 96 << 10;

/// The least `max.message.bytes` that takes a piece with its key.
pub const RECORD_BYTES: usize = 100_000;

/// Begins a further piece's key, and no key of the filter's. The piece's number and the value's key follow.
const PIECE: u8 = b'+';

pub struct InPieces<S>(pub S);

/// Returns the key of the value that a record holds, whole or in part.
pub fn whole_key(key: &[u8]) -> &[u8] {
    if let [PIECE, _, _, _, _, whole @ ..] = key { whole } else { key }
}

/// Returns the keys of a stored value's further pieces, and its own piece, unless it is whole.
fn split<'a>(key: &[u8], stored: &'a [u8]) -> Option<(Vec<Vec<u8>>, &'a [u8])> {
    let (count, first) = stored.strip_prefix(&[0])?.split_first_chunk()?;
    Some(((0..u16::from_be_bytes(*count)).map(|number| key_of_piece(key, number.into())).collect(), first))
}

fn key_of_piece(key: &[u8], number: u32) -> Vec<u8> {
    [&[PIECE][..], &number.to_be_bytes(), key].concat()
}

impl<S: Store> InPieces<S> {
    /// If a piece is missing, the value's checksum shows it.
    fn joined(&mut self, key: &[u8], stored: Vec<u8>) -> Result<Vec<u8>, StoreError> {
        let Some((keys, first)) = split(key, &stored) else { return Ok(stored) };
        Ok([first.to_vec()].into_iter().chain(self.0.get(&keys)?.into_iter().flatten()).collect::<Vec<_>>().concat())
    }
}

impl<S: Store> Store for InPieces<S> {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let stored = keys.iter().zip(self.0.get(keys)?);
        stored.map(|(key, stored)| stored.map(|stored| self.joined(key, stored)).transpose()).collect()
    }

    /// A filter's prefix names a key space, so no piece is among what is found.
    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        let found = self.0.scan(prefix, start, limit)?.into_iter();
        found.map(|(key, stored)| self.joined(&key, stored).map(|value| (key, value))).collect()
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        // A chunk of the history is always short, and reading one is dear.
        let keys = Vec::from_iter(batch.iter().map(|(key, _)| key.clone()).filter(|key| !is_chunk(key)));
        let former = keys.iter().zip(self.0.get(&keys)?);
        let former_pieces = former.filter_map(|(key, stored)| Some(split(key, &stored?)?.0)).flatten();
        let mut steps = Vec::from_iter(former_pieces.map(|key| (key, None)));
        for (key, value) in batch {
            let Some((first, rest)) = value.as_ref().and_then(|it| it.split_at_checked(PIECE_BYTES)) else {
                steps.push((key, value));
                continue;
            };
            let further = rest.chunks(PIECE_BYTES);
            let count = u16::try_from(further.len()).map_err(|_| StoreError("a value is too long".into()))?;
            steps.extend((0..).zip(further).map(|(number, piece)| (key_of_piece(&key, number), Some(piece.into()))));
            steps.push((key, Some([&[0][..], &count.to_be_bytes(), first].concat())));
        }
        self.0.write(steps)
    }
}

#[cfg(test)]
mod tests {
    use floodmark_host::stores::MemoryStore;

    use super::*;

    #[test]
    fn a_value_of_any_length_reads_back_from_short_records_and_leaves_none_behind() {
        let (mut store, key) = (InPieces(MemoryStore::default()), b"pkey".to_vec());
        for (length, records) in [(9, 1), (PIECE_BYTES, 1), (3_000_000, 31), (PIECE_BYTES + 1, 2), (9, 1), (0, 0)] {
            let value = (length > 0).then(|| Vec::from_iter((1..=length).map(|it| (it % 251) as u8)));
            store.write(vec![(key.clone(), value.clone())]).unwrap();
            assert!(store.get(std::slice::from_ref(&key)).unwrap() == [value.clone()]);
            assert!(store.scan(b"p", b"", 9).unwrap() == Vec::from_iter(value.map(|value| (key.clone(), value))));
            let stored = store.0.scan(b"", b"", 99).unwrap();
            assert!(stored.iter().all(|it| whole_key(&it.0) == key && it.1.len() < RECORD_BYTES - 1_000));
            assert_eq!(stored.len(), records);
        }
    }
}
