//! The rules under a fixed set of seeds. `make soak` runs more.

use std::collections::HashMap;

use floodmark::dedup::{Filter, Reason, Settings, Strategy};
use floodmark::record::Record;
use floodmark::store::MemoryStore;
use floodmark_simulator::{Coverage, Demand, Excuse, Failure, Host, Promise, Scenario, Subject, Workload, native};

/// The least share of each kind of filter's drops that promise 2 must demand. A model that excuses more checks less.
const DEMANDED_PERCENT: [(&str, f64); 6] =
    [("window", 80.0), ("full", 75.0), ("relay", 80.0), ("full-in-range", 60.0), ("ordered", 30.0), ("redpanda", 35.0)];

#[test]
fn every_strategy_keeps_its_promises_under_faults() {
    let (mut total, mut by_kind) = (Coverage::default(), HashMap::<_, Demand>::new());
    for seed in 0..16_000 {
        let scenario = Scenario::random(seed);
        let coverage = scenario.check(&native);
        let coverage = coverage.unwrap_or_else(|_| panic!("seed {seed}: {}", scenario.clone().report(&native)));
        *by_kind.entry(scenario.kind()).or_default() += coverage.drops;
        total += coverage;
    }
    for (kind, percent) in DEMANDED_PERCENT {
        assert!(by_kind[kind].percent() >= percent && by_kind[kind].demanded > 500, "{kind}: {}", by_kind[kind]);
    }
    assert!(
        Excuse::ALL.iter().all(|&excuse| total.drops.excused(excuse) > 0),
        "an excuse is never needed: {}",
        total.drops
    );
    assert!(total.drops.in_plain_streams > 1000 && total.faults > 10_000, "{total:?}");
}

#[test]
fn no_step_can_fail_tear_or_crash_so_as_to_break_a_promise() {
    let mut total = Coverage::default();
    for seed in (0..).filter(|&seed| (8..20).contains(&Workload::random(seed).stream().records.len())).take(60) {
        for host in [Host::Transactional, Host::Bookmarked, Host::AtLeastOnce, Host::Rereading, Host::Replayed] {
            let outcome = Scenario { longest_batch: 4, ..Scenario::on(host, seed) }.fail_every_step(&native);
            total += outcome.unwrap_or_else(|failed| panic!("seed {seed}: {}", failed.report(&native)));
        }
    }
    assert!(total.faults > 10_000, "{total:?}");
}

#[test]
fn the_streams_reach_every_rule() {
    use Reason::*;
    let mut missing =
        vec![Repeat, Twin, InDoubt, BeforeWindow, OutOfOrder, VisitTooLong, NoKey, Snapshot, LoneTombstone, Unreadable];
    let mut rewinds = 0;
    for scenario in (0..2000).map(Scenario::random) {
        let mut settings = Settings::default();
        settings.window = scenario.window;
        let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
        for record in scenario.workload.stream().records {
            let reason = filter.judge(&record.as_record()).unwrap().reason;
            missing.retain(|&it| it != reason);
        }
        rewinds += filter.stats().unwrap().counters.rewinds;
    }
    assert!(missing.is_empty() && rewinds > 0, "{missing:?}, {rewinds} rewinds");
}

#[test]
fn a_seed_decides_everything() {
    assert_eq!(Scenario::random(5).describe(&native), Scenario::random(5).describe(&native));
}

/// Commits as soon as it has judged, before the host has written anything.
struct Hasty(Box<dyn Subject>);

impl Subject for Hasty {
    fn judge(&mut self, records: &[Record<'_>]) -> Result<Vec<bool>, Failure> {
        let verdicts = self.0.judge(records)?;
        self.0.commit(None).map(|()| verdicts)
    }

    fn commit(&mut self, bookmark: Option<&[u8]>) -> Result<(), Failure> {
        self.0.commit(bookmark)
    }

    fn rollback(&mut self) -> Result<(), Failure> {
        self.0.rollback()
    }
}

#[test]
fn a_commit_before_the_output_is_caught_and_shrunk_to_one_statement() {
    let hasty = |disk, settings: &_, topics: &_| Ok(Box::new(Hasty(native(disk, settings, topics)?)) as _);
    let mut scenario = Scenario { strategy: Strategy::Window, ..Scenario::on(Host::AtLeastOnce, 1) };
    scenario.workload.missed = 0;
    let shrunk = scenario.fail_every_step(&hasty).unwrap_err().shrink(&hasty);
    assert_eq!(shrunk.check(&hasty).unwrap_err().promise, Promise::NoLoss);
    assert_eq!(shrunk.workload.steps.len(), 1);
}
