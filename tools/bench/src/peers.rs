//! floodmark beside what a user would otherwise write or install, on each form.

use std::env;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::forms::{Form, Sample};
use crate::runs::Runs;
use crate::stream::Shape;
use crate::{Bench, measure};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Peer {
    Floodmark,
    Unsandboxed,
    Native,
    Redis,
    DuckDb,
    Python,
    Jq,
    LineCount,
}

impl Peer {
    const ALL: [Self; 8] = [
        Self::Floodmark,
        Self::Unsandboxed,
        Self::Native,
        Self::Redis,
        Self::DuckDb,
        Self::Python,
        Self::Jq,
        Self::LineCount,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Floodmark => "floodmark",
            Self::Unsandboxed => "its rules, natively",
            Self::Native => "native Rust",
            Self::Redis => "Redis SET NX",
            Self::DuckDb => "DuckDB",
            Self::Python => "Python, orjson",
            Self::Jq => "jq",
            Self::LineCount => "wc -l",
        }
    }

    /// The slow peers run only on bare values and `kcat -J`.
    fn command(self, bench: &Bench, sample: &Sample) -> Option<Command> {
        let (form, path) = (sample.form.name(), sample.path.to_str()?);
        let python = env::var("FLOODMARK_PYTHON").unwrap_or("python3".into());
        let schema = Form::Avro.schemas()?.join("2.avsc");
        let words = match (self, sample.form) {
            (Self::Floodmark, _) => return Some(bench.dedup(sample, &[])),
            (Self::LineCount, _) => vec!["wc", "-l", path],
            (Self::Unsandboxed, _) => vec!["target/release/native-rules", path, schema.to_str()?],
            (Self::Native, Form::Avro) => vec!["target/release/native-peer", form, path, schema.to_str()?],
            (Self::Native, _) => vec!["target/release/native-peer", form, path],
            (_, Form::Schema | Form::Avro | Form::Protobuf) => return None,
            (Self::Redis, _) => vec!["target/release/native-peer", "--redis", form, path],
            (Self::DuckDb, _) => vec![&python, "tools/bench/peers/with_duckdb.py", form, path],
            (Self::Python, _) => vec![&python, "tools/bench/peers/with_orjson.py", form, path],
            (Self::Jq, _) => vec!["jq", "-nrR", "--arg", "form", form, "-f", "tools/bench/peers/with_jq.jq", path],
        };
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        Some(command)
    }

    fn rounds(self, bench: &Bench) -> usize {
        match self {
            Self::Floodmark | Self::Unsandboxed | Self::Native | Self::LineCount => bench.rounds,
            Self::Redis | Self::DuckDb | Self::Python => bench.rounds.min(3),
            Self::Jq => 0,
        }
    }
}

/// With `only_native`, leaves out the slow peers.
pub fn run(bench: &Bench, forms: &[Form], only_native: bool) -> Result<()> {
    println!("\n| Form | Program | CPU s | Wall s | Peak MB | CPU, times floodmark's | Wall, times |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    for &form in forms {
        let sample = Sample::write(&bench.directory, &Shape::usual(bench.records), form)?;
        let is_slow = |peer: &Peer| matches!(peer, Peer::Redis | Peer::DuckDb | Peer::Python | Peer::Jq);
        let all = measure_all(bench, &sample, Peer::ALL.into_iter().filter(|it| !(only_native && is_slow(it))))?;
        let [(_, own), peers @ ..] = &all[..] else { continue };
        println!("| {}, {} bytes | floodmark | {own} | | |", form.name(), sample.all.bytes / sample.all.lines);
        for (peer, runs) in peers {
            let wall = runs.over(own, |cost| cost.wall_s).median();
            println!("| | {} | {runs} | {} | {wall:.2} |", peer.name(), runs.cpu_over(own));
        }
    }
    Ok(())
}

/// Checks each peer's output, and then times them in turn.
fn measure_all(bench: &Bench, sample: &Sample, peers: impl Iterator<Item = Peer>) -> Result<Vec<(Peer, Runs)>> {
    let mut all = Vec::new();
    for (peer, command) in peers.filter_map(|peer| Some((peer, peer.command(bench, sample)?))) {
        let (cost, output) = measure::checked(command)?;
        let is_right = peer == Peer::LineCount || output == sample.changes;
        ensure!(is_right, "{} printed {output:?}, where {:?} is right", peer.name(), sample.changes);
        // jq is so slow that the pipe of the checked run makes no difference.
        all.push((peer, Runs(Vec::from_iter((peer.rounds(bench) == 0).then_some(cost)))));
    }
    for round in 0..bench.rounds {
        for (peer, runs) in all.iter_mut().filter(|(peer, _)| round < peer.rounds(bench)) {
            runs.0.extend(peer.command(bench, sample).map(measure::timed).transpose()?);
        }
    }
    Ok(all)
}
