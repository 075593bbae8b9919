//! Loads and saves what stays in memory of the history: each chunk's summary, and what is known of keys.

use super::frozen::Frozen;
use super::journal::{Journal, Saved};
use super::{keys, v3};
use crate::dedup::history::by_partition::{Partition, Partitions, Past, Summary};
use crate::store::{self, Space, StateError, Store, Write, value};

const PAGE_SIZE: u32 = 1_024;

/// `listings` are what the heads say, by the partition's number in the filter. No chunk is read.
pub fn load(
    store: &mut dyn Store,
    stream: &str,
    listings: &[v3::History],
    (past, partitions, journal): (&mut Past, &mut Partitions, &mut Journal),
) -> Result<(), StateError> {
    let mut rows = Vec::from_iter(listings.iter().map(|it| (it.rows_serial == 0).then(v3::Rows::default)));
    store::for_each_page(store, &keys::of_stream(Space::Index, stream).into_vec(), PAGE_SIZE, |_, page| {
        for (key, stored) in page {
            let own = keys::partition_of_key(&key).and_then(|(topic, number)| partitions.find(topic, number));
            match own.map(|own| (own, &listings[own])).zip(keys::last_integer(&key)) {
                Some(((own, listing), number)) if number == -i64::from(listing.rows_serial) => {
                    rows[own] = Some(value::decode(&key, &stored)?);
                }
                Some(((own, listing), first)) if (listing.from..listing.open_from).contains(&first.cast_unsigned()) => {
                    past.add_sealed(own, &read_summary(&key, &stored, &partitions.all[own])?);
                }
                // A summary is written before its chunk, and deleted after it.
                _ => journal.leftovers.extend([keys::of_chunk_listed_at(&key), key]),
            }
        }
        Ok(())
    })?;

    for (own, (listing, rows)) in listings.iter().zip(rows).enumerate() {
        let (share, partition) = (past.share(own), &partitions.all[own]);
        let is_possible = |rows: &v3::Rows| rows.in_doubt.iter().all(|it| it.1.source < partition.state.sources.len());
        let rows = rows.filter(|rows| share.sealed_entries == listing.sealed_entries && is_possible(rows));
        let Some(v3::Rows { in_doubt, at_home }) = rows else {
            let key = keys::of_partition(Space::Index, stream, partition).into_vec();
            return Err(StateError::damaged(&key, "a part of the history's index is missing"));
        };
        share.doubts.by_row = in_doubt.into_iter().map(|(row, doubted)| (row, doubted.thaw())).collect();
        past.resume(own, listing.highest, listing.found_in);
        journal.saved[own].rows_serial = listing.rows_serial;
        // Two relays can each have had a key on a partition of theirs.
        let (now, dirty) = (partitions.loaded_at, partitions.dirty.len());
        at_home.into_iter().for_each(|row| past.note_home(partitions, row, own, now));
        past.share(own).has_unsaved_homes &= partitions.dirty.len() > dirty;
    }
    Ok(())
}

fn read_summary(key: &[u8], stored: &[u8], partition: &Partition) -> Result<Summary, StateError> {
    let (sealed, spans): v3::Summary = value::decode(key, stored)?;
    let is_named_so = keys::last_integer(key) == Some(sealed.first.cast_signed());
    if !is_named_so || spans.iter().any(|&(source, _)| source >= partition.state.sources.len()) {
        return Err(StateError::damaged(key, "it lists a chunk that its partition's history cannot have"));
    }
    Ok(Summary {
        sealed: sealed.thaw(),
        spans: spans.into_iter().map(|(source, span)| (source, span.thaw())).collect(),
    })
}

/// Returns what a partition's head says of its history. Adds the steps that store its keys anew, if they have changed.
pub fn save(
    stream: &str,
    past: &mut Past,
    (own, partition): (usize, &Partition),
    saved: &mut Saved,
    (puts, deletes): (&mut Vec<Write>, &mut Vec<Vec<u8>>),
) -> v3::History {
    let share = past.share(own);
    if std::mem::take(&mut share.has_unsaved_homes) | std::mem::take(&mut share.doubts.is_unsaved) {
        let mut in_doubt = Vec::from_iter(share.doubts.by_row.iter().map(|(&row, it)| (row, v3::Doubted::freeze(it))));
        in_doubt.sort_unstable_by_key(|&(row, _)| row);
        let rows = v3::Rows { in_doubt, at_home: past.rows_at_home(partition.naming.topic, own) };
        deletes.extend((saved.rows_serial > 0).then(|| keys::of_rows(stream, partition, saved.rows_serial)));
        // Two names are enough: the head lists the old one until the new one is whole.
        saved.rows_serial = saved.rows_serial % 2 + 1;
        puts.push(value::put(keys::of_rows(stream, partition, saved.rows_serial), &rows));
    }
    let share = past.share(own);
    let open_from = share.open_from(partition.state.kept_from);
    v3::History {
        from: share.sealed.front().map_or(open_from, |oldest| oldest.first),
        open_from,
        sealed_entries: share.sealed_entries,
        open_entries: share.open.entries().len() as u32,
        highest: share.highest,
        found_in: share.found_in,
        rows_serial: saved.rows_serial,
    }
}
