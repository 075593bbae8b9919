//! Trims a partition's ledger to the depth that the settings ask for.

use super::keys;
use crate::dedup::Settings;
use crate::dedup::memory::{Page, Partition};
use crate::store::{Space, StateError, Store};

/// Pages are looked for once this many may have become too old, and listed as many at a time.
const PAGES_PER_SCAN: u32 = 64;

/// Returns the keys of the pages that lie too far below the top.
pub fn old_pages(
    store: &mut dyn Store,
    settings: &Settings,
    partition: &mut Partition,
) -> Result<Vec<Vec<u8>>, StateError> {
    let oldest_kept = Page::number_of(partition.ledger.top.unwrap_or(0).saturating_sub(settings.reread_depth.into()));
    let mut old = Vec::new();
    if oldest_kept.saturating_sub(partition.saved.trimmed_to) < PAGES_PER_SCAN.into() {
        return Ok(old);
    }
    let prefix = keys::of_partition(Space::Ledger, &settings.stream, partition).into_vec();
    let end = keys::of_ledger_page(&settings.stream, partition, oldest_kept);
    let mut start = prefix.clone();
    loop {
        let listed_before = old.len();
        let pairs = store.scan(&prefix, &start, PAGES_PER_SCAN)?;
        old.extend(pairs.into_iter().map(|(key, _)| key).take_while(|key| *key < end));
        match old.last() {
            Some(last) if old.len() - listed_before == PAGES_PER_SCAN as usize => start = [last, &[0][..]].concat(),
            _ => break,
        }
    }
    partition.saved.trimmed_to = oldest_kept;
    Ok(old)
}
