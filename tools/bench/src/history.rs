//! A replay of several windows, which only the history can drop. A run that leaves any repeat is an error.

use std::fs;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::forms::{Form, Sample};
use crate::measure;
use crate::runs::{self, Runs};
use crate::stream::{Order, Shape};

/// Four changes and then three repeats, for each record of the usual stream.
fn long_replay(usual_records: usize) -> Shape {
    Shape { order: Order::OneReplay, repeats: 3.0 / 7.0, ..Shape::usual(7 * usual_records) }
}

pub fn run(bench: &Bench, forms: &[Form]) -> Result<()> {
    println!("\n| Long replay | CPU s | Wall s | Peak MB | CPU a record, times the usual | Disk bytes a change |");
    println!("|---|--:|--:|--:|--:|--:|");
    forms.iter().try_for_each(|&form| from_file(bench, form))?;
    ten_times(bench)
}

fn from_file(bench: &Bench, form: Form) -> Result<()> {
    let (shape, state) = (long_replay(bench.records), bench.state());
    let sample = Sample::write(&bench.directory, &shape, form)?;
    let baseline = Sample::write(&bench.directory, &Shape::usual(bench.records), form)?;
    for (name, flags) in [("`--state`", &["--state", &state][..]), ("no state", &[])] {
        let afresh = || bench.dedup_afresh(&sample, flags);
        let (_, output) = measure::checked(afresh())?;
        ensure!(output == sample.changes, "{} lines came out for {} changes", output.lines, sample.changes.lines);
        let [usual, own] = runs::in_turn(bench.rounds.min(3), [&|| bench.dedup(&baseline, &[]), &afresh])?;
        print_row(bench, &format!("{}, {name}", form.name()), &shape, &own, &usual);
    }
    Ok(())
}

/// This stream would take 45 GB, so it comes through a pipe, and so does the usual one beside it.
fn ten_times(bench: &Bench) -> Result<()> {
    let (shape, state) = (long_replay(10 * bench.records), bench.state());
    let usual = bench.pour(&[], &Shape::usual(bench.records))?;
    let history = (200 * bench.records).to_string();
    let cost = bench.pour(&["--state", &state, "--history", &history], &shape)?;
    print_row(bench, "bare, ten times the size and the history", &shape, &Runs(vec![cost]), &Runs(vec![usual]));
    Ok(fs::remove_file(state)?)
}

fn print_row(bench: &Bench, name: &str, shape: &Shape, own: &Runs, usual: &Runs) {
    let ratio = own.cpu_over(usual).times(bench.records as f64 / shape.records as f64);
    let changes = (shape.records - shape.replayed()) as u64;
    let disk = fs::metadata(bench.state()).map(|state| (state.len() / changes).to_string()).unwrap_or_default();
    println!("| {name} | {own} | {ratio} | {disk} |");
}
