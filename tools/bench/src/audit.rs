//! `audit` with its page, beside `dedup`.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::forms::{Form, Sample};
use crate::stream::Shape;
use crate::{Bench, measure, runs};

pub fn run(bench: &Bench, forms: &[Form]) -> Result<()> {
    println!("\n| Audit | CPU s | Wall s | Peak MB | CPU, times dedup's | Incidents | Page KB |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    forms.iter().try_for_each(|&form| compare(bench, form, bench.records, bench.rounds))?;
    compare(bench, Form::Kcat, 10 * bench.records, bench.rounds.min(3))
}

fn compare(bench: &Bench, form: Form, records: usize, rounds: usize) -> Result<()> {
    let sample = Sample::write(&bench.directory, &Shape::usual(records), form)?;
    let page = bench.directory.join("audit.html").display().to_string();
    let audit = || bench.floodmark("audit", &sample, &["--json", "--html", &page]);
    let mut report = Value::Null;
    measure::checked_if(audit(), |line| serde_json::from_slice(line).map(|it| report = it).is_ok())?;
    let dropped = sample.all.lines - measure::checked(bench.dedup(&sample, &[]))?.1.lines;
    ensure!(report["repeats"] == dropped, "audit counts {} repeats, and dedup drops {dropped}", report["repeats"]);
    let incidents = report["incidents"].as_array().map_or(0, Vec::len) as u64;
    ensure!(incidents == sample.restarts, "audit finds {incidents} incidents in {} restarts", sample.restarts);

    let [own, dedup] = runs::in_turn(rounds, [&audit, &|| bench.dedup(&sample, &[])])?;
    let ratio = own.cpu_over(&dedup);
    let page_kb = fs::metadata(page)?.len() / 1_000;
    println!("| {}, {records} records | {own} | {ratio} | {incidents} | {page_kb} |", form.name());
    Ok(())
}
