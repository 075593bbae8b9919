//! floodmark beside itself: with a state, on hard streams, and at start.

use std::collections::HashSet;
use std::fs;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::forms::{self, Form, Sample};
use crate::stream::{Order, Shape};
use crate::{measure, runs};

/// Times each case in turn with the usual stream in the same form.
pub fn run(bench: &Bench, form: Form) -> Result<()> {
    ensure!(form.schemas().is_none(), "the cases need a form of JSON");
    let (usual, state) = (Shape::usual(bench.records), bench.state());
    let (many, on_disk) = (Shape { partitions: 10_000, ..usual }, &["--state", &state][..]);
    println!("\n| {} | CPU s | Wall s | Peak MB | Repeats left | CPU a record, times the usual |", form.name());
    println!("|---|--:|--:|--:|--:|--:|");
    let mut beside = Baseline::write(bench, usual, form, &[])?;
    beside.compare("`--state` on disk", usual, on_disk)?;
    beside.compare("half repeats", Shape { repeats: 0.5, ..usual }, &[])?;
    beside.compare("wholly out of order", Shape { order: Order::Shuffled, ..usual }, &[])?;
    beside.compare("one position throughout", Shape { order: Order::OnePosition, ..usual }, &[])?;
    beside.compare("ten times the records", Shape::usual(10 * bench.records), &[])?;
    if form != Form::Bare {
        beside.compare("`full`, twice the records", Shape::usual(2 * bench.records), &["--strategy", "full"])?;
        beside.compare("10,000 partitions", many, &[])?;
        beside = Baseline::write(bench, Shape { partitions: 10, ..usual }, form, on_disk)?;
        beside.compare("10,000 partitions with `--state`, beside 10 with it", many, on_disk)?;
    }
    Ok(())
}

struct Baseline<'a> {
    bench: &'a Bench,
    sample: Sample,
    flags: &'a [&'a str],
}

impl<'a> Baseline<'a> {
    fn write(bench: &'a Bench, shape: Shape, form: Form, flags: &'a [&'a str]) -> Result<Self> {
        Ok(Self { bench, sample: Sample::write(&bench.directory, &shape, form)?, flags })
    }

    fn compare(&self, name: &str, shape: Shape, flags: &[&str]) -> Result<()> {
        let (bench, sample) = (self.bench, Sample::write(&self.bench.directory, &shape, self.sample.form)?);
        let (afresh, baseline) =
            (|| bench.dedup_afresh(&sample, flags), || bench.dedup_afresh(&self.sample, self.flags));
        // A replay that starts at the position where its partition stands looks like twins, so some repeats may pass.
        let (mut seen, mut left) = (HashSet::new(), 0);
        let (_, changes) = measure::checked_if(afresh(), |line| {
            let is_first = seen.insert(forms::change_id(line));
            left += u64::from(!is_first);
            is_first
        })?;
        drop(seen);
        ensure!(changes == sample.changes, "{name}: a change is missing or out of place");
        // The baseline's file may have left the cache.
        measure::timed(baseline())?;
        let [own, usual] = runs::in_turn(bench.rounds, [&afresh, &baseline])?;
        let ratio = own.cpu_over(&usual).times(self.sample.all.lines as f64 / sample.all.lines as f64);
        println!("| {name} | {own} | {left} | {ratio} |");
        Ok(())
    }
}

/// Times a whole run on one record, which is no shorter than the time to its output.
pub fn start(bench: &Bench) -> Result<()> {
    let state = bench.state();
    let filling = Sample::write(&bench.directory, &Shape::usual(bench.records * 5 / 4), Form::Kcat)?;
    measure::timed(bench.dedup(&filling, &["--state", &state]))?;
    let one = Sample::write(&bench.directory, &Shape::usual(1), Form::Kcat)?;
    println!("\n| A run on one record | CPU ms | Wall ms | Peak MB |\n|---|--:|--:|--:|");
    let time = |name: &str, flags: &[&str]| {
        let [own] = runs::in_turn(bench.rounds, [&|| bench.dedup(&one, flags)])?;
        let (cpu_ms, wall_ms) = (own.of(|it| it.cpu_s * 1e3), own.of(|it| it.wall_s * 1e3));
        println!("| {name} | {cpu_ms:.0} | {wall_ms:.0} | {:.0} |", own.peak_mb());
        anyhow::Ok(())
    };
    time("without a state", &[])?;
    time("with a full window to load", &["--state", &state])?;
    fs::remove_file(&state)?;
    bench.pour(
        &["--state", &state],
        &Shape { order: Order::OneReplay, repeats: 0.0, ..Shape::usual(22 * bench.records) },
    )?;
    time("with a full history too", &["--state", &state])?;
    Ok(fs::remove_file(&state)?)
}
