//! Trims a partition's ledger to the depth that the settings ask for.

use std::ops::Range;

use super::keys;
use crate::dedup::Settings;
use crate::dedup::history::by_partition::{Page, Partition};
use crate::store::{Space, StateError, Store};

const PAGES_PER_SCAN: u32 = 64;

/// Returns the keys of the pages that lie too far below the top, or that another log has left above it.
pub fn stale_pages(
    store: &mut dyn Store,
    settings: &Settings,
    partition: &mut Partition,
    trimmed_to: &mut i64,
) -> Result<Vec<Vec<u8>>, StateError> {
    let (top, depth) = (partition.ledger.top.unwrap_or(0), i64::from(settings.reread_depth));
    let (mut stale, oldest_kept) = (Vec::new(), Page::number_of(top.saturating_sub(depth)));
    // Old pages are left to gather for a while, so that few commits need to look for them.
    let slack = (Page::number_of(depth) / 8).clamp(1, PAGES_PER_SCAN.into());
    if oldest_kept.saturating_sub(*trimmed_to) >= if depth == 0 { PAGES_PER_SCAN.into() } else { slack } {
        stale = stored_pages(store, &settings.stream, partition, 0..oldest_kept)?;
        *trimmed_to = oldest_kept;
    }
    if std::mem::take(&mut partition.ledger.has_fallen) {
        stale.extend(stored_pages(store, &settings.stream, partition, Page::number_of(top)..i64::MAX)?);
        *trimmed_to = (*trimmed_to).min(oldest_kept.max(0));
    }
    Ok(stale)
}

fn stored_pages(
    store: &mut dyn Store,
    stream: &str,
    partition: &Partition,
    numbers: Range<i64>,
) -> Result<Vec<Vec<u8>>, StateError> {
    let prefix = keys::of_partition(Space::Ledger, stream, partition).into_vec();
    let [mut start, end] = [numbers.start, numbers.end].map(|number| keys::of_ledger_page(stream, partition, number));
    let mut found = Vec::new();
    loop {
        let found_before = found.len();
        let pairs = store.scan(&prefix, &start, PAGES_PER_SCAN)?;
        found.extend(pairs.into_iter().map(|(key, _)| key).take_while(|key| *key < end));
        match found.last() {
            Some(last) if found.len() - found_before == PAGES_PER_SCAN as usize => start = [last, &[0][..]].concat(),
            _ => return Ok(found),
        }
    }
}
