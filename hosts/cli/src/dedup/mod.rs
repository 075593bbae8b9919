//! `floodmark dedup`: judge a chunk, write what passes, and only then commit.

mod bookmark;
mod dropped;
mod exact_file;
mod file_mark;
mod files;
mod input_mark;
mod output;
mod preview;
mod progress;
mod scratch;
mod session;
mod signals;
mod strays;
mod tally;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use floodmark_host::dedup::Settings;
use floodmark_host::stores::{Access, Store};

use self::input_mark::MAX_INPUTS;
use self::session::Session;
use crate::arguments::{DumpArguments, FilterArguments, WrongUsage};
use crate::input::Source;
use crate::schemas::{self, Schemas};
use crate::state;

const EXAMPLES: &str = "\
Examples:
  See what a dump holds, and change nothing:
    floodmark dedup orders.jsonl --dry-run > /dev/null
  Follow a topic, and remember between runs:
    kcat -C -J -u -b localhost -t shop.public.orders | floodmark dedup --state orders.state
  Write each change exactly once, however often this is killed and run again:
    floodmark dedup monday.jsonl tuesday.jsonl --state orders.state --output clean.jsonl";

/// Print the records that are no repeats, as they came
///
/// Reads the output of kcat -J, rpk topic consume or kafka-console-consumer, or bare values.
/// A record is dropped only on proof that its change has passed before. Whatever cannot be read passes.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The dumps, which are read in turn; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,

    /// Remember between runs: in a file, or at a redis:// URL, whose password may be in FLOODMARK_REDIS_PASSWORD
    #[arg(long, value_name = "PATH|URL")]
    state: Option<String>,

    /// Write to this file; with --state, a run that was killed goes on exactly where it was
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Log each dropped record here, with its reason and the record that it repeats
    #[arg(long, value_name = "FILE")]
    dropped: Option<PathBuf>,

    /// Pass everything, store nothing and replace no file; only report what would be dropped
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    schemas: schemas::Arguments,

    #[command(flatten)]
    filter: FilterArguments,

    #[command(flatten)]
    dump: DumpArguments,
}

impl Arguments {
    fn keeps_state(&self) -> bool {
        self.state.is_some() && !self.dry_run
    }

    /// Says whether the places in the inputs are committed.
    fn is_exact(&self) -> bool {
        self.keeps_state() && self.output.is_some()
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut settings = arguments.filter.settings()?;
    arguments.dump.apply_to(&mut settings);
    let schemas = Schemas::open(&arguments.schemas)?;
    ensure!(
        !arguments.is_exact() || arguments.files.len() <= MAX_INPUTS,
        WrongUsage(format!("a state keeps its place in at most {MAX_INPUTS} inputs; join some of them with cat"))
    );
    let sources = arguments.files.iter().map(|path| Source::find(Some(path))).collect::<Result<Vec<_>>>()?;
    files::check_distinct(arguments, &sources)?;
    let judge_all = || {
        let strategy = settings.strategy;
        let filter = state::open_filter(open_store(arguments, &settings)?, settings)?;
        Session::run(arguments, filter, schemas, strategy, &sources)
    };
    judge_all().map_err(|error| state::name_in(error, arguments.state.as_deref()))
}

fn open_store(arguments: &Arguments, settings: &Settings) -> Result<Box<dyn Store + Send>> {
    if arguments.keeps_state() {
        return state::open(arguments.state.as_deref(), Access::Create);
    }
    let stored = state::open(arguments.state.as_deref().filter(|it| !files::is_absent(it)), Access::Read)?;
    Ok(if settings.strategy.archives() { Box::new(scratch::Scratch::over(stored)?) } else { stored })
}
