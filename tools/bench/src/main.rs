//! `make bench`: generates seeded streams, checks each program's output on them, and prints tables in Markdown.

mod audit;
mod avro;
mod cases;
mod chart;
mod converters;
mod forms;
mod history;
mod measure;
mod peers;
mod protobuf;
mod runs;
mod stream;
mod view;
mod watermarks;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::forms::{Form, Sample};

/// Times dist/floodmark. Run it from the root of the checkout.
#[derive(Debug, Parser)]
struct Bench {
    /// What to measure [default: peers converters audit cases history start watermarks]
    parts: Vec<Part>,
    /// The forms on which to time the peers [default: all], and the cases [default: kcat]
    #[arg(long)]
    form: Vec<Form>,
    /// The length of the usual stream
    #[arg(long, default_value_t = 1_000_000)]
    records: usize,
    /// How often to time each quick program
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Where the streams go; the longest stream takes 11 GB
    #[arg(long, default_value = "target/bench")]
    directory: PathBuf,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Part {
    /// Beside every peer
    Peers,
    /// Beside the native program, and the same rules without the sandbox
    Native,
    /// Protobuf beside Avro
    Converters,
    /// audit beside dedup
    Audit,
    /// With a state, and on hard streams
    Cases,
    /// On a replay of several windows
    History,
    /// From start to first record
    Start,
    /// suppress and oldest, as a view grows
    Watermarks,
    /// Only draw docs/speed.svg from the table in docs/speed.md
    Chart,
    /// Only write the usual stream, for a profiler
    Sample,
}

fn main() -> Result<()> {
    let bench = Bench::parse();
    fs::create_dir_all(&bench.directory)?;
    let forms = |default: &[Form]| if bench.form.is_empty() { default.to_vec() } else { bench.form.clone() };
    let all = [Part::Peers, Part::Converters, Part::Audit, Part::Cases, Part::History, Part::Start, Part::Watermarks];
    for part in if bench.parts.is_empty() { &all[..] } else { &bench.parts } {
        let _ = fs::remove_file(bench.state());
        match part {
            Part::Peers => peers::run(&bench, &forms(&Form::WITH_PEERS), false)?,
            Part::Native => peers::run(&bench, &forms(&Form::WITH_PEERS), true)?,
            Part::Converters => converters::run(&bench)?,
            Part::Audit => audit::run(&bench, &forms(&Form::WITH_PEERS))?,
            Part::Cases => forms(&[Form::Kcat]).into_iter().try_for_each(|it| cases::run(&bench, it))?,
            Part::History => history::run(&bench, &forms(&[Form::Kcat]))?,
            Part::Start => cases::start(&bench)?,
            Part::Watermarks => view::run(&bench).and_then(|()| watermarks::run(&bench))?,
            Part::Chart => fs::write("docs/speed.svg", chart::of_table(&fs::read_to_string("docs/speed.md")?)?)?,
            Part::Sample => {
                for form in forms(&Form::WITH_PEERS) {
                    let sample = Sample::write(&bench.directory, &stream::Shape::usual(bench.records), form)?;
                    fs::rename(&sample.path, bench.directory.join(format!("{}.jsonl", form.name())))?;
                }
            }
        }
    }
    Ok(())
}

impl Bench {
    fn dedup(&self, sample: &Sample, flags: &[&str]) -> Command {
        self.floodmark("dedup", sample, flags)
    }

    /// The same, after the last run's state has been removed.
    fn dedup_afresh(&self, sample: &Sample, flags: &[&str]) -> Command {
        let _ = fs::remove_file(self.state());
        self.dedup(sample, flags)
    }

    fn floodmark(&self, verb: &str, sample: &Sample, flags: &[&str]) -> Command {
        let mut command = Command::new("dist/floodmark");
        command.arg(verb).arg(&sample.path).args(flags);
        if let Some(schemas) = sample.form.schemas() {
            command.arg("--schemas").arg(schemas);
        }
        command
    }

    /// Runs it on bare values that come through a pipe, and checks that it writes as much as the changes are.
    fn pour(&self, flags: &[&str], shape: &stream::Shape) -> Result<measure::Cost> {
        let mut command = Command::new("dist/floodmark");
        command.arg("dedup").args(flags);
        measure::fed(command, |pipe| forms::pour(shape, pipe))
    }

    fn state(&self) -> String {
        self.directory.join("bench.state").display().to_string()
    }
}
