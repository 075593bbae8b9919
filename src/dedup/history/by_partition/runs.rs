//! A run of the connector that has been seen below a position sends that position from its start.
//!
//! Its first record there starts a whole visit, even in a partition that has never left the position, and twins are
//! counted afresh. A new run id alone proves nothing: a run can resume inside a position, and send only new twins.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::change::{Change, Gtid, Position, RUN_HEADER};
use crate::record::Headers;

const MAX_RUNS: usize = 8;

/// The runs that one source has shown in one partition.
#[derive(Debug, Default)]
pub struct Runs {
    /// The end of the last change's headers. Debezium puts the run's id there, so most records need no more reading.
    pub ending: [u8; 8],
    /// The last change was known to be of a run, and nothing may have gone by since.
    pub is_followed: bool,
    /// The last few runs.
    pub began: Vec<Beginning>,
    /// Present if the last change named its run.
    pub current: Option<Stretch>,
}

/// The changes that one run has sent to a partition with no other run's among them.
#[derive(Debug, Clone, Copy)]
pub struct Stretch {
    pub run: u64,
    /// Here the run may have resumed half way.
    pub first: Position,
}

/// Where a run's first change in a partition lay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Beginning {
    pub run: u64,
    pub commit: u128,
    pub gtid: Option<Gtid>,
}

/// The beginnings of all partitions, each after its source, with the number of partitions that hold it.
#[derive(Debug, Default)]
pub struct Beginnings(BTreeMap<(u64, Beginning), u32>);

impl Runs {
    /// Takes note of a change's headers, and says whether they may name another run than the last change's.
    #[inline(always)]
    pub fn may_change(&mut self, headers: Headers<'_>) -> bool {
        let ending = headers.0.last_chunk().copied().unwrap_or_default();
        std::mem::replace(&mut self.ending, ending) != ending
    }

    /// Returns the change's run, if this is its first change here.
    pub fn follow(&mut self, change: &Change, headers: Headers<'_>, all: &mut Beginnings) -> Option<u64> {
        let run = headers.iter().last().filter(|&(name, _)| name == RUN_HEADER).map(|(_, id)| xxh3_64(id));
        self.is_followed = run.is_some();
        self.current = run.map(|run| Stretch { run, first: change.position });
        let run = run.filter(|&run| self.began.iter().all(|known| known.run != run))?;
        if self.began.len() == MAX_RUNS {
            all.remove(change.source, self.began.remove(0));
        }
        let beginning = Beginning { run, commit: change.position.commit, gtid: change.gtid };
        all.add(change.source, beginning);
        self.began.push(beginning);
        Some(run)
    }

    /// Says whether a record with these headers is of the last change's run.
    pub fn has_sent(&self, headers: Headers<'_>) -> bool {
        self.current.is_some_and(|current| headers.get(RUN_HEADER).map(xxh3_64) == Some(current.run))
    }
}

impl Beginnings {
    pub fn add(&mut self, source: u64, beginning: Beginning) {
        *self.0.entry((source, beginning)).or_default() += 1;
    }

    fn remove(&mut self, source: u64, beginning: Beginning) {
        let others = self.0.remove(&(source, beginning)).and_then(|holders| holders.checked_sub(1));
        self.0.extend(others.filter(|&others| others > 0).map(|others| ((source, beginning), others)));
    }

    /// Returns the lowest place below `change` at which any partition has seen `run` begin.
    ///
    /// Only commits are sure to rise: an address can fall, even inside a transaction.
    pub fn lowest_below(&self, run: u64, change: &Change) -> Option<Beginning> {
        let at = |commit| (change.source, Beginning { run, commit, gtid: None });
        self.0.range(at(1)..at(change.position.commit.max(1))).next().map(|(&(_, lowest), _)| lowest)
    }
}
