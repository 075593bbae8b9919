//! Looks at a stream's state, or removes some of it, without opening a filter.

use super::{Entries, Head, Sequel, decode_head, keys};
use crate::dedup::PartitionStatus;
use crate::dedup::memory::{Ledger, MAX_CLOCK, Standing};
use crate::store::{self, Space, StateError, Store, value};

type PartitionHead = (String, Option<u32>, Head<Standing>, Sequel<Ledger>);

pub(super) fn heads(store: &mut dyn Store, stream: &str) -> Result<Vec<PartitionHead>, StateError> {
    let mut heads = Vec::new();
    store::for_each_page(store, &keys::of_stream(Space::Partition, stream).into_vec(), 256, |_, page| {
        page.iter().try_for_each(|(key, stored)| {
            let (topic, number) =
                keys::partition_of_key(key).ok_or_else(|| StateError::damaged(key, "its key names no partition"))?;
            let (head, sequel) = decode_head(key, stored)?;
            if !(1..MAX_CLOCK).contains(&head.clock) || head.stored.end > head.clock || !head.standing.is_possible() {
                return Err(StateError::damaged(key, "it holds numbers that no filter can have written"));
            }
            heads.push((topic.into(), number, head, sequel));
            Ok(())
        })
    })?;
    Ok(heads)
}

/// Returns where each partition of a stream stood at its last commit, by topic and partition.
pub fn status(store: &mut dyn Store, stream: &str) -> Result<Vec<PartitionStatus>, StateError> {
    let describe = |(topic, partition, head, _): PartitionHead| PartitionStatus {
        topic,
        partition,
        // A dump without offsets gives negative ones, which are no place to resume from.
        last_offset: head.standing.last_offset.filter(|&offset| offset >= 0),
        strategy: head.strategy,
        window: head.window,
        remembered: head.standing.remembered.min(head.entries),
        sources: head.standing.sources.into_iter().map(|source| source.label).filter(|it| !it.is_empty()).collect(),
        counters: head.standing.counters,
    };
    let mut partitions: Vec<_> = heads(store, stream)?.into_iter().map(describe).collect();
    partitions.sort_by(|left, right| (&left.topic, left.partition).cmp(&(&right.topic, right.partition)));
    Ok(partitions)
}

/// Returns what the host gave with its last commit that had a bookmark.
pub fn bookmark(store: &mut dyn Store, stream: &str) -> Result<Option<Vec<u8>>, StateError> {
    let key = keys::of_stream(Space::Bookmark, stream).into_vec();
    let stored = store.get(std::slice::from_ref(&key))?.pop().flatten();
    stored.map(|stored| value::decode(&key, &stored).map(|Entries(bytes)| bytes.to_vec())).transpose()
}

/// Forgets a topic, even if its state is damaged, and says whether it was known. No filter may have the stream open.
pub fn reset(store: &mut dyn Store, stream: &str, topic: &str) -> Result<bool, StateError> {
    let prefix = |space| keys::of_stream(space, stream).text(topic).into_vec();
    let was_known = !store.scan(&prefix(Space::Partition), &[], 1)?.is_empty();
    keys::PARTITION_SPACES.into_iter().try_for_each(|space| store::delete_all(store, &prefix(space)))?;
    Ok(was_known)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dedup::{Filter, Reason, Settings};
    use crate::record::Record;
    use crate::store::MemoryStore;

    #[test]
    fn a_head_with_a_right_checksum_and_impossible_numbers_is_damaged() {
        let faults: [fn(&mut Head<Standing>); 4] = [
            |head| head.standing.counters.count_many(Reason::Repeat, u64::MAX),
            |head| head.standing.sources.clear(),
            |head| head.clock = MAX_CLOCK,
            |head| head.stored.end += 1,
        ];
        for fault in faults {
            let mut filter = Filter::open(MemoryStore::default(), Settings::default()).unwrap();
            let delete = Record { value: br#"{"source":{"lsn":1},"op":"d"}"#, ..Record::default() };
            assert!(filter.judge(&delete).unwrap().passes());
            filter.commit(None).unwrap();
            let mut store = filter.into_store();
            let (key, stored) = store.scan(b"p", b"", 1).unwrap().remove(0);
            let (mut head, sequel) = decode_head(&key, &stored).unwrap();
            fault(&mut head);
            store.write(vec![value::put(key, &(head, sequel))]).unwrap();
            assert!(matches!(status(&mut store, "default"), Err(StateError::Damaged { .. })));
        }
    }
}
