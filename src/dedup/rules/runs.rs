//! A run of the connector that has been seen below a position sends that position from its start.
//!
//! Its first record there starts a whole visit, even in a partition that has never left the position, and twins are
//! counted afresh. A new run id alone proves nothing: a run can resume inside a position, and send only new twins.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Case;
use crate::change::{Change, Gtid, RUN_HEADER};

const MAX_RUNS: usize = 8;

/// Bounds the work that one new run costs each partition.
const MAX_ASKED_PARTITIONS: usize = 32;

/// The runs that one source has shown in one partition.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Runs {
    /// The end of the last change's headers. Debezium puts the run's id there, so most records need no more reading.
    ending: [u8; 8],
    /// That change was known to be of a run, and nothing may have gone by since.
    pub is_followed: bool,
    /// The last few runs.
    began: Vec<Beginning>,
}

/// Where a run's first change in a partition lay.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Beginning {
    run: u64,
    commit: u128,
    gtid: Option<Gtid>,
}

impl Case<'_> {
    /// Says whether this is a run's first change in the partition, and the run has been seen below it.
    #[inline(always)]
    pub(super) fn begins_whole_visit(&mut self, source: usize, change: &Change) -> bool {
        let ending = self.headers.0.last_chunk().copied().unwrap_or_default();
        std::mem::replace(&mut self.source(source).runs.ending, ending) != ending && self.follow_run(source, change)
    }

    #[inline(never)]
    fn follow_run(&mut self, source: usize, change: &Change) -> bool {
        let run = self.headers.iter().last().filter(|&(name, _)| name == RUN_HEADER).map(|(_, id)| xxh3_64(id));
        let (runs, commit) = (&mut self.source(source).runs, change.position.commit);
        let was_followed = std::mem::replace(&mut runs.is_followed, run.is_some());
        let Some(run) = run.filter(|&run| runs.began.iter().all(|known| known.run != run)) else { return false };
        if runs.began.len() == MAX_RUNS {
            runs.began.remove(0);
        }
        runs.began.push(Beginning { run, commit, gtid: change.gtid });

        let partitions = &self.memory.partitions.all;
        let may_ask = partitions[self.partition].number.is_some() && !self.settings.truncates_by_partition;
        let asked = if was_followed && may_ask && change.has_one_order { MAX_ASKED_PARTITIONS } else { 0 };
        let sources = partitions.iter().take(asked).flat_map(|partition| &partition.standing.sources);
        let beginnings = sources.filter(|it| it.id == change.source).flat_map(|it| &it.runs.began);
        // Only commits are sure to rise: an address can fall, even inside a transaction.
        let below = beginnings.filter(|it| it.run == run && (1..commit).contains(&it.commit));
        let lowest = below.min_by_key(|it| it.commit).copied();
        if let Some(transactions) = &mut self.source(source).transactions {
            let is_whole = lowest.is_some_and(|it| it.gtid.is_some() && it.gtid != change.gtid);
            transactions.begin_run(change.gtid, is_whole);
        }
        lowest.is_some()
    }
}
