//! Runs the simulator for as long as it is told.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use floodmark_simulator::{Coverage, Demand, Scenario, native};

/// Runs the simulator on many seeds, and shrinks each that fails.
#[derive(Parser)]
struct Options {
    /// How many seeds to run [default: 100000, or any number under --seconds]
    #[arg(long)]
    seeds: Option<u64>,
    /// Stop after this long
    #[arg(long)]
    seconds: Option<u64>,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Stop after this many failures
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    failures: u64,
    /// Run one seed, and list its records
    #[arg(long, exclusive = true)]
    seed: Option<u64>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let Some(seed) = options.seed else { return soak(&options) };
    print!("{}", Scenario::random(seed).describe(&native));
    soak(&Options { from: seed, seeds: Some(1), ..options })
}

fn soak(options: &Options) -> ExitCode {
    let (began, from) = (Instant::now(), options.from);
    let most_seeds = options.seeds.unwrap_or(if options.seconds.is_some() { u64::MAX } else { 100_000 });
    let has_time = || options.seconds.is_none_or(|seconds| began.elapsed().as_secs() < seconds);
    let (mut seeds, mut failures, mut total) = (0, 0, Coverage::default());
    let mut by_kind: BTreeMap<_, Demand> = BTreeMap::new();
    while seeds < most_seeds && failures < options.failures && has_time() {
        let seed = from.wrapping_add(seeds);
        let scenario = Scenario::random(seed);
        match scenario.check(&native) {
            Ok(coverage) => {
                total += coverage;
                *by_kind.entry(scenario.kind()).or_default() += coverage.drops;
            }
            Err(_) => {
                println!("seed {seed} fails; shrunk, {}", scenario.report(&native));
                failures += 1;
            }
        }
        seeds += 1;
    }
    let (Coverage { records, repeats, drops, faults }, seconds) = (total, began.elapsed().as_secs_f64());
    println!("{seeds} seeds from {from} in {seconds:.1} s: {failures} failed");
    let plain = drops.in_plain_streams;
    println!("{records} records, {repeats} repeats ({plain} in plain streams), {faults} faults of the host");
    by_kind.into_iter().chain([("all", drops)]).for_each(|(kind, drops)| println!("{kind}: {drops}"));
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
