//! `floodmark suppress` and `floodmark oldest`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::builder::NonEmptyStringValueParser;
use floodmark::watermarks::lines;
use floodmark_common::report::{self, Warnings, counted};
use floodmark_common::schemas::{self, Schemas};
use floodmark_common::{escape, state};
use floodmark_host::Instance;
use floodmark_host::stores::Access;
use floodmark_host::view::{Change, Reading};

use crate::handover::{self, Handover};
use crate::input::{Chunk, Chunks, Next, Source};
use crate::stdio;

/// Say which partitions of a view each change still has to recompute
///
/// Reads lines such as {"source_ts": 100, "partitions": [["eu", 7]]}, where "partitions": "all" is the whole view.
/// Prints a line for each: the partitions that have applied nothing newer, or null if none is left.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  floodmark suppress --view totals --state views.state changes.jsonl
  kcat -C -J -b localhost -t shop.public.orders | floodmark suppress --view totals --by region")]
pub struct Arguments {
    /// The input; standard input if it is - or left out
    file: Option<PathBuf>,

    /// The view whose watermarks to use
    #[arg(long, value_name = "NAME")]
    view: String,

    /// Read Debezium records, and take the partitions from these columns
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    by: Vec<String>,

    /// Keep the watermarks between runs: in a file, or at a redis:// URL, whose password may be in FLOODMARK_REDIS_PASSWORD
    #[arg(long, value_name = "PATH|URL")]
    state: Option<String>,

    #[command(flatten)]
    schemas: schemas::Arguments,
}

/// Print the least watermark of a view, or null
#[derive(Debug, clap::Args)]
pub struct OldestArguments {
    /// The view
    #[arg(long, value_name = "NAME")]
    view: String,

    /// The state: a file, or a redis:// URL, whose password may be in FLOODMARK_REDIS_PASSWORD
    #[arg(long, value_name = "PATH|URL")]
    state: String,
}

pub fn oldest(arguments: &OldestArguments) -> Result<()> {
    let oldest =
        state::with_instance(Some(&arguments.state), Access::Read, |it| Ok(it.view(&arguments.view).oldest()?))?;
    report::print(format!("{}\n", serde_json::Value::from(oldest.map(|oldest| oldest.source_ts))))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut schemas = Schemas::open(&arguments.schemas)?;
    let input = Source::find(arguments.file.as_deref())?.open()?;
    let stdout = stdio::stdout()?;
    let mut handover = (arguments.state.is_some() && Handover::suits(&stdout))
        .then(|| Handover::new("standard output".into(), stdout));
    let columns: Vec<String> = arguments.by.iter().map(|column| column.trim().into()).collect();
    state::with_instance(arguments.state.as_deref(), Access::Create, |instance| {
        let name = input.name.clone();
        let (mut chunks, mut warnings) = (Chunks::start(input, 0), Warnings::default());
        let (mut changes, mut suppressed) = (0, 0);
        while let Next::Chunk(chunk) = chunks.next(None)? {
            let (readings, outcome) = if columns.is_empty() {
                read_deltas(&arguments.view, &chunk)
            } else {
                (schemas.read_changes(instance, &columns, &chunk.dump.batch)?, Ok(()))
            };
            for (reading, place) in readings.iter().zip(&chunk.dump.places) {
                if let Some(reason) = &reading.reason {
                    warnings.warn(reason, format_args!("line {}: {reason}", place.line));
                }
            }
            changes += readings.len() as u64;
            suppressed +=
                answer(instance, &arguments.view, readings, |text| deliver(text, handover.as_mut(), &chunks))?;
            outcome.map_err(|error| error.context(name.clone()))?;
            chunks.recycle(chunk);
        }
        report::say(format_args!("{} in, {suppressed} suppressed", counted(changes, "change")));
        Ok(())
    })
}

/// Reads as far as the first malformed line.
fn read_deltas(view: &str, chunk: &Chunk) -> (Vec<Reading>, Result<()>) {
    let mut readings = Vec::new();
    let outcome = chunk.dump.places.iter().try_for_each(|place| {
        let Change { source_ts, delta } = lines::parse_for(view, &chunk.text()[place.span.clone()])
            .map_err(|cause| anyhow!("line {}: {cause}", place.line))?;
        readings.push(Reading { source_ts: Some(source_ts), delta, reason: None });
        Ok(())
    });
    (readings, outcome)
}

/// Prints `text`. With a handover, waits until the reader has taken the text.
fn deliver(text: &str, handover: Option<&mut Handover>, chunks: &Chunks) -> Result<()> {
    let Some(handover) = handover else { return report::print(text) };
    handover.write(&[escape::lines(text).as_bytes()])?;
    ensure!(handover.wait(|waiting| waiting.is_in_vain() && chunks.is_all_read())?, handover::never_read());
    Ok(())
}

/// Delivers the survivors, and only then advances the watermarks. Returns how many changes have none.
fn answer(
    instance: &mut Instance,
    view: &str,
    readings: Vec<Reading>,
    deliver: impl FnOnce(&str) -> Result<()>,
) -> Result<u64> {
    let changes: Vec<Change> = readings.iter().filter_map(Reading::change).collect();
    let mut judged = instance.view(view).judge(&changes)?.into_iter();
    let (mut text, mut suppressed) = (String::new(), 0);
    for Reading { source_ts, delta, .. } in readings {
        let survivors = if source_ts.is_some() { judged.next().flatten() } else { Some(delta) };
        suppressed += u64::from(survivors.is_none());
        text.extend([lines::print(source_ts, survivors.as_ref()).as_str(), "\n"]);
    }
    deliver(&text)?;
    instance.view(view).commit(&changes)?;
    Ok(suppressed)
}
