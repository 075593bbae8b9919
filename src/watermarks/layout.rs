//! The keys of a view.
//!
//! | Key | Value |
//! |---|---|
//! | view | how many partitions have a watermark |
//! | view, partition | the watermark |
//! | view, watermark, partition | nothing: an *entry*, which puts the partitions in order |
//!
//! A write may stop after any step, so the steps keep one rule: **every watermark has its entry**.
//! An entry is put before its watermark and deleted after it. A torn write leaves at most one entry
//! too many, which a reader tells by the watermark that it fails to match.

use super::{Partition, Watermark};
use crate::store::{Key, KeyReader, Pair, Space, StateError, Write, value};

pub(super) fn prefix(space: Space, view: &str) -> Vec<u8> {
    Key::new(space).text(view).into_vec()
}

pub(super) fn size_key(view: &str) -> Vec<u8> {
    prefix(Space::View, view)
}

pub(super) fn watermark_key(view: &str, partition: &Partition) -> Vec<u8> {
    Key::new(Space::Watermark).text(view).bytes(&pack(partition)).into_vec()
}

fn entry_key(view: &str, partition: &Partition, source_ts: i64) -> Vec<u8> {
    Key::new(Space::WatermarkOrder).text(view).integer(source_ts).bytes(&pack(partition)).into_vec()
}

fn pack(partition: &Partition) -> Vec<u8> {
    postcard::to_stdvec(partition).expect("postcard refuses only sequences of unknown length")
}

pub(super) fn set_size(view: &str, partitions: u64) -> Write {
    if partitions == 0 { (size_key(view), None) } else { value::put(size_key(view), &partitions) }
}

/// Returns the steps that move a watermark to a different time.
pub(super) fn advance(view: &str, partition: &Partition, from: Option<i64>, to: i64) -> impl Iterator<Item = Write> {
    [value::put(entry_key(view, partition, to), &()), value::put(watermark_key(view, partition), &to)]
        .into_iter()
        .chain(from.map(|from| (entry_key(view, partition, from), None)))
}

pub(super) fn remove(view: &str, partition: &Partition, source_ts: i64) -> [Write; 2] {
    [(watermark_key(view, partition), None), (entry_key(view, partition, source_ts), None)]
}

pub(super) fn read_entry((key, bytes): &Pair) -> Result<Watermark, StateError> {
    value::decode::<()>(key, bytes)?;
    let mut parts = KeyReader::new(key);
    let (Some(_view), Some(source_ts), Some(packed)) = (parts.text(), parts.integer(), parts.bytes()) else {
        return Err(StateError::damaged(key, "its key names no watermark"));
    };
    let partition = postcard::from_bytes(packed).map_err(|cause| StateError::damaged(key, cause))?;
    Ok(Watermark { source_ts, partition })
}

/// Returns a view's name and size.
pub(super) fn read_size((key, bytes): &Pair) -> Result<(&str, u64), StateError> {
    let name = KeyReader::new(key).text().ok_or_else(|| StateError::damaged(key, "its key names no view"))?;
    Ok((name, value::decode(key, bytes)?))
}
