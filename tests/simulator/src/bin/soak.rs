//! Runs the simulator for as long as it is told.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Instant;

use floodmark_simulator::{Coverage, Demand, Scenario, native};

const USAGE: &str = "usage: soak [--seeds N] [--seconds S] [--from SEED] [--failures N]
       soak --seed SEED

Runs N seeds, or for S seconds, whichever ends first: 100000 seeds if neither is given. It starts at SEED (0), and
stops after N failures (1), each of which it shrinks. --seed runs one seed, and lists its records.";

#[derive(Default)]
struct Options {
    seeds: Option<u64>,
    seconds: Option<u64>,
    from: Option<u64>,
    failures: Option<u64>,
    seed: Option<u64>,
}

fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Options, String> {
    let mut options = Options::default();
    while let Some(flag) = arguments.next() {
        let option = match flag.as_str() {
            "--seeds" => &mut options.seeds,
            "--seconds" => &mut options.seconds,
            "--from" => &mut options.from,
            "--failures" => &mut options.failures,
            "--seed" => &mut options.seed,
            _ => return Err(format!("{flag:?} is not an option")),
        };
        let value = arguments.next().unwrap_or_default();
        *option = Some(value.parse().map_err(|_| format!("{flag} takes a whole number, not {value:?}"))?);
    }
    Ok(options)
}

fn main() -> ExitCode {
    if std::env::args().any(|argument| argument == "--help" || argument == "-h") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    match parse(std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into())) {
        Ok(Options { seed: Some(seed), .. }) => {
            print!("{}", Scenario::random(seed).describe(&native));
            soak(&Options { from: Some(seed), seeds: Some(1), ..Options::default() })
        }
        Ok(options) => soak(&options),
        Err(cause) => {
            eprintln!("error: {cause}\n{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn soak(options: &Options) -> ExitCode {
    let (began, from) = (Instant::now(), options.from.unwrap_or(0));
    let most_seeds = options.seeds.unwrap_or(if options.seconds.is_some() { u64::MAX } else { 100_000 });
    let has_time = || options.seconds.is_none_or(|seconds| began.elapsed().as_secs() < seconds);
    let (mut seeds, mut failures, mut total) = (0, 0, Coverage::default());
    let mut by_kind: BTreeMap<_, Demand> = BTreeMap::new();
    while seeds < most_seeds && failures < options.failures.unwrap_or(1).max(1) && has_time() {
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
