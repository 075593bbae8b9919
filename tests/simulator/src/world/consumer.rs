//! The order in which a consumer reads the partitions, where it joins, and where it starts again.

use std::collections::VecDeque;

use fastrand::Rng;
use floodmark::record::Headers;

use super::{Reading, Workload};
use crate::Delivered;
use crate::stream::NUMBER_HEADER;

/// The consumer stops, and starts again at an offset that it has reached before, or at an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reread {
    /// How far it gets before it stops, in 255ths of what lies ahead of it.
    pub after: u8,
    /// Where it starts again, in 255ths of the furthest that it has got.
    pub from: u8,
    /// It also reads the records that it missed when it joined.
    pub finds_missed: bool,
}

/// Returns what the consumer reads of the `appended` records.
pub fn read(workload: &Workload, mut appended: Vec<Delivered>, lanes: usize, random: &mut Rng) -> Vec<Delivered> {
    let is_missed = |record: &Delivered| record.timestamp_ms < workload.missed as i64;
    if !workload.rereads.iter().any(|reread| reread.finds_missed) {
        appended.retain(|record| !is_missed(record));
    }
    match workload.reading {
        Reading::Live => {}
        Reading::InTurn => appended.sort_by_key(|record| record.truth.lane),
        Reading::InBursts => appended = in_bursts(appended, lanes, random),
    }
    for (number, record) in appended.iter_mut().enumerate() {
        let debeziums = std::mem::take(&mut record.headers);
        Headers::append(&mut record.headers, NUMBER_HEADER, number.to_string().as_bytes());
        record.headers.extend(debeziums);
    }

    let (mut read, mut start, mut furthest, mut finds_missed) = (Vec::new(), 0, 0, false);
    for (start_number, reread) in workload.rereads.iter().map(Some).chain([None]).enumerate() {
        let ahead = appended.len() - start;
        let end = start + reread.map_or(ahead, |it| ahead * usize::from(it.after) / 255);
        for record in appended[start..end].iter_mut().filter(|record| finds_missed || !is_missed(record)) {
            record.truth.start = start_number;
            read.push(record.clone());
            record.truth.is_reread = true;
        }
        // Without offsets, nothing could show a filter that the consumer has jumped ahead.
        furthest = if workload.shows_offsets { furthest.max(end) } else { end };
        if let Some(reread) = reread {
            start = furthest * usize::from(reread.from) / 255;
            finds_missed |= reread.finds_missed;
        }
    }
    go_back_for_skipped(&mut read, appended, lanes, workload.rereads.len() + 1);
    read
}

/// Reads each partition on from the first record that was jumped over. A reader that never does loses those itself.
fn go_back_for_skipped(read: &mut Vec<Delivered>, appended: Vec<Delivered>, lanes: usize, start: usize) {
    let (mut has_begun, mut has_skipped) = (vec![false; lanes], vec![false; lanes]);
    for mut record in appended {
        let lane = record.truth.lane;
        has_begun[lane] |= record.truth.is_reread;
        has_skipped[lane] |= has_begun[lane] && !record.truth.is_reread;
        record.truth.start = start;
        read.extend(has_skipped[lane].then_some(record));
    }
}

fn in_bursts(records: Vec<Delivered>, lanes: usize, random: &mut Rng) -> Vec<Delivered> {
    let mut read = Vec::with_capacity(records.len());
    let mut lanes: Vec<VecDeque<Delivered>> = (0..lanes).map(|_| VecDeque::new()).collect();
    records.into_iter().for_each(|record| lanes[record.truth.lane].push_back(record));
    while !lanes.is_empty() {
        let lane = random.usize(..lanes.len());
        let burst = random.usize(1..10).min(lanes[lane].len());
        read.extend(lanes[lane].drain(..burst));
        lanes.retain(|lane| !lane.is_empty());
    }
    read
}
