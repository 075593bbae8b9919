//! Looks at a stream's state, or removes some of it, without opening a filter.

use std::ops::Range;

use super::frozen::Frozen;
use super::{keys, shelf, v1, v2, v3};
use crate::dedup::history::by_partition::{Ledger, MAX_CLOCK, PartitionState};
use crate::dedup::rules::Clock;
use crate::dedup::{PartitionStatus, Reach, Strategy};
use crate::store::{self, Space, StateError, Store, value};

/// A partition's head, of any format version.
pub struct LoadedHead {
    pub topic: String,
    pub number: Option<u32>,
    pub strategy: Strategy,
    pub window: u32,
    pub state: PartitionState,
    pub ledger: Ledger,
    pub former_rows_before: Clock,
    pub identity: Option<v2::Identity>,
    pub listing: Listing,
    pub history: v3::History,
}

/// What a head says of its chunks. [`v1::Head`] explains the fields.
pub struct Listing {
    pub clock: Clock,
    pub stored: Range<Clock>,
    pub entries: u32,
    pub visits: Vec<(usize, Vec<v1::Tally>)>,
}

pub fn heads(store: &mut dyn Store, stream: &str) -> Result<Vec<LoadedHead>, StateError> {
    let mut heads = Vec::new();
    store::for_each_page(store, &keys::of_stream(Space::Partition, stream).into_vec(), 256, |_, page| {
        page.iter().try_for_each(|(key, stored)| read_head(key, stored).map(|head| heads.push(head)))
    })?;
    Ok(heads)
}

fn read_head(key: &[u8], bytes: &[u8]) -> Result<LoadedHead, StateError> {
    let damaged = |cause| StateError::damaged(key, cause);
    let (topic, number) = keys::partition_of_key(key).ok_or_else(|| damaged("its key names no partition"))?;
    let v3::Head { v2, state: later_state, history } = v3::decode_head(key, bytes)?;
    let v2::Head { v1, ledger, former_rows_before, identity } = v2;
    let v1::Head { strategy, window, clock, stored, entries, visits, state } = v1;
    let (topic, mut state, ledger) = (topic.into(), state.thaw(), ledger.thaw());
    later_state.thaw_into(&mut state);
    let has_possible_clocks = (1..MAX_CLOCK).contains(&clock) && stored.end <= clock && history.open_from <= clock;
    let is_possible = has_possible_clocks && history.sealed_entries < MAX_CLOCK && state.is_possible();
    let strategy = strategy.thaw().filter(|_| is_possible);
    let strategy = strategy.ok_or_else(|| damaged("it holds numbers that no filter can have written"))?;
    let listing = Listing { clock, stored, entries, visits };
    Ok(LoadedHead { topic, number, strategy, window, state, ledger, former_rows_before, identity, listing, history })
}

/// Returns where each partition of a stream stood at its last commit, by topic and partition.
pub fn status(store: &mut dyn Store, stream: &str) -> Result<Vec<PartitionStatus>, StateError> {
    let describe = |head: LoadedHead| PartitionStatus {
        topic: head.topic,
        partition: head.number,
        // A dump without offsets gives negative ones, which are no place to resume from.
        last_offset: head.state.last_offset.filter(|&offset| offset >= 0),
        strategy: head.strategy,
        window: head.window,
        remembered: head.state.remembered.min(head.listing.entries),
        sources: head.state.sources.into_iter().map(|source| source.label).filter(|it| !it.is_empty()).collect(),
        counters: head.state.counters,
    };
    Ok(sorted_heads(store, stream)?.map(describe).collect())
}

/// Returns how far back each partition's proof reached at its last commit, in the order of [`status`].
pub fn reach(store: &mut dyn Store, stream: &str) -> Result<Vec<Reach>, StateError> {
    let describe = |LoadedHead { topic, number, state, listing, history, .. }| Reach {
        topic,
        partition: number,
        changes: u64::from(state.remembered.min(listing.entries))
            + u64::from(history.open_entries)
            + history.sealed_entries,
        since_ms: state.milestones.first_from(history.from),
        has_archive: state.sources.iter().any(|source| source.archived.is_some()),
    };
    Ok(sorted_heads(store, stream)?.map(describe).collect())
}

fn sorted_heads(store: &mut dyn Store, stream: &str) -> Result<impl Iterator<Item = LoadedHead> + use<>, StateError> {
    let mut heads = heads(store, stream)?;
    heads.sort_by(|left, right| (&left.topic, left.number).cmp(&(&right.topic, right.number)));
    Ok(heads.into_iter())
}

/// Returns what the host gave with its last commit that had a bookmark.
pub fn bookmark(store: &mut dyn Store, stream: &str) -> Result<Option<Vec<u8>>, StateError> {
    let key = keys::of_stream(Space::Bookmark, stream).into_vec();
    shelf::get(store, &key)?
        .map(|stored| value::decode(&key, &stored).map(|v1::Bytes(bytes)| bytes.to_vec()))
        .transpose()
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
    use crate::dedup::{Filter, Settings};
    use crate::record::Record;
    use crate::store::MemoryStore;

    #[test]
    fn a_head_with_a_right_checksum_and_impossible_numbers_is_damaged() {
        let faults: [fn(&mut v1::Head); 5] = [
            |head| head.state.counters.replays = u64::MAX,
            |head| head.strategy = v1::Strategy::FullInRange { start_ms: 2, end_ms: 1, pad_start_ms: 0 },
            |head| head.state.sources.clear(),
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
            let mut head = v3::decode_head(&key, &stored).unwrap();
            fault(&mut head.v2.v1);
            store.write(vec![value::put(key, &head)]).unwrap();
            assert!(matches!(status(&mut store, "default"), Err(StateError::Damaged { .. })));
        }
    }
}
