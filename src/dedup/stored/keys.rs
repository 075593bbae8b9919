//! The keys of a stream's state: a space, the stream, the topic, the partition, and then what the space needs.

use crate::change::{Fingerprint, RowId};
use crate::dedup::history::by_partition::Partition;
use crate::dedup::rules::Clock;
use crate::store::{Key, KeyReader, Space};

const NO_PARTITION: i64 = -1;
const ALL_PARTITIONS: i64 = -2;

/// The spaces whose keys belong to a partition. A reset goes through them in this order.
pub const PARTITION_SPACES: [Space; 7] =
    [Space::Archive, Space::Ledger, Space::Partition, Space::Window, Space::Visit, Space::History, Space::Index];

pub fn of_stream(space: Space, stream: &str) -> Key {
    Key::new(space).text(stream)
}

/// Is there only while a commit has written a bookmark or a head, and not yet all its heads. It holds the clock.
pub fn of_unfinished_commit(stream: &str) -> Vec<u8> {
    of_stream(Space::Bookmark, stream).text("unfinished").into_vec()
}

pub fn of_partition(space: Space, stream: &str, partition: &Partition) -> Key {
    of_stream(space, stream).text(&partition.topic).integer(partition.number.map_or(NO_PARTITION, i64::from))
}

/// Starts the key of something that a topic's partitions share.
pub fn of_topic(space: Space, stream: &str, partition: &Partition) -> Key {
    of_stream(space, stream).text(&partition.topic).integer(ALL_PARTITIONS)
}

pub fn of_change(archive: Key, name: Fingerprint) -> Vec<u8> {
    archive.bytes([name.family, name.member].map(u64::to_be_bytes).as_flattened()).into_vec()
}

pub fn of_row(archive: Key, row: RowId) -> Vec<u8> {
    archive.bytes(&row.get().to_be_bytes()).into_vec()
}

pub fn of_ledger_page(stream: &str, partition: &Partition, page: i64) -> Vec<u8> {
    of_partition(Space::Ledger, stream, partition).integer(page).into_vec()
}

pub fn of_window_chunk(stream: &str, partition: &Partition, first: Clock) -> Vec<u8> {
    of_partition(Space::Window, stream, partition).integer(first.cast_signed()).into_vec()
}

pub fn of_summary(stream: &str, partition: &Partition, first: Clock) -> Vec<u8> {
    of_partition(Space::Index, stream, partition).integer(first.cast_signed()).into_vec()
}

/// A chunk of the history has its summary's key, in another space.
pub fn of_chunk_listed_at(summary: &[u8]) -> Vec<u8> {
    [&[Space::History as u8], &summary[1..]].concat()
}

/// No clock is negative, so this is no summary's key.
pub fn of_rows(stream: &str, partition: &Partition, serial: u32) -> Vec<u8> {
    of_partition(Space::Index, stream, partition).integer(-i64::from(serial)).into_vec()
}

/// Returns the number that follows a key's partition.
pub fn last_integer(key: &[u8]) -> Option<i64> {
    let mut parts = KeyReader::new(key);
    let (_stream, _topic, _partition) = (parts.text()?, parts.text()?, parts.integer()?);
    parts.integer()
}

pub fn of_visit_chunk(stream: &str, partition: &Partition, source: usize, serial: u64, chunk: usize) -> Vec<u8> {
    let visit = of_partition(Space::Visit, stream, partition).integer(source as i64).integer(serial.cast_signed());
    visit.integer(chunk as i64).into_vec()
}

/// Returns the topic and partition whose state a key holds, or nothing if it holds something else.
///
/// A host that keeps each partition's state apart, as the Kafka relay does, routes its writes by this.
pub fn partition_of_key(key: &[u8]) -> Option<(&str, Option<u32>)> {
    PARTITION_SPACES.iter().find(|&&space| key.first() == Some(&(space as u8)))?;
    let mut parts = KeyReader::new(key);
    let (_stream, topic, number) = (parts.text()?, parts.text()?, parts.integer()?);
    Some((topic, u32::try_from(number).ok()))
}
