//! What `suppress` and `oldest` cost as a view grows: calls to the component, on a state file.

use std::fs;

use anyhow::{Result, ensure};
use floodmark_host::Instance;
use floodmark_host::stores::RedbStore;
use floodmark_host::view::{Change, Delta};
use rustix::time::{ClockId, clock_gettime};

use crate::Bench;
use crate::runs::Spread;

const CALLS: usize = 2_000;
const FILLING_BATCH: i64 = 10_000;

pub fn run(bench: &Bench) -> Result<()> {
    println!("\n| Partitions in the view | `suppress`, CPU µs | `oldest`, CPU µs |\n|--:|--:|--:|");
    for partitions in [bench.records as i64 / 10, bench.records as i64] {
        let mut instance = Instance::new(RedbStore::open(bench.state())?)?;
        let mut view = instance.view("totals");
        let delta = |partition: i64| Delta::Partitions(vec![vec!["eu".into(), partition.into()]]);
        for first in (0..partitions).step_by(FILLING_BATCH as usize) {
            let batch = first..partitions.min(first + FILLING_BATCH);
            view.commit(&batch.map(|it| Change { source_ts: it, delta: delta(it) }).collect::<Vec<_>>())?;
        }
        let (mut random, mut source_ts) = (fastrand::Rng::with_seed(3), partitions);
        let suppress_us = cpu_us_of_call(bench, || {
            source_ts += 1;
            ensure!(
                view.suppress(source_ts, &delta(random.i64(0..partitions)))?.is_some(),
                "a newer change was dropped"
            );
            Ok(())
        })?;
        let oldest_us = cpu_us_of_call(bench, || {
            ensure!(view.oldest()?.is_some(), "the view has no watermark");
            Ok(())
        })?;
        println!("| {partitions} | {suppress_us:.0} | {oldest_us:.1} |");
        drop(instance);
        fs::remove_file(bench.state())?;
    }
    Ok(())
}

fn cpu_us_of_call(bench: &Bench, mut call: impl FnMut() -> Result<()>) -> Result<Spread> {
    let round = |_| {
        let start = cpu_us();
        (0..CALLS).try_for_each(|_| call())?;
        Ok((cpu_us() - start) / CALLS as f64)
    };
    (0..bench.rounds).map(round).collect()
}

fn cpu_us() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 * 1e6 + time.tv_nsec as f64 / 1e3
}
