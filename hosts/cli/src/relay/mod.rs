//! `floodmark relay`: from Kafka topics to Kafka topics, exactly once. `docs/relay.md` gives the argument.
//!
//! A `session` is one stay in the consumer group. Each assignment in it begins with a `takeover` of the state, and is
//! followed by a `tenure`, which turns batches into transactions. After a `setback`, a new session begins.

mod admin;
mod cluster;
mod group;
mod http;
mod inspect;
mod metrics;
mod mirror;
mod native;
mod outputs;
mod place;
mod properties;
mod reader;
mod records;
mod register;
mod retention;
mod route;
mod session;
mod setback;
mod signal;
mod state_topic;
mod takeover;
mod tenure;
mod topics;
mod writer;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use floodmark_host::dedup::Settings;

pub use self::cluster::Address;
use self::cluster::{Cluster, Partition};
pub use self::inspect::with_instance;
use self::metrics::Metrics;
use self::register::Register;
use self::route::{Route, Selection, Template};
use self::session::Session;
use crate::arguments::FilterArguments;
use crate::schemas::{self, Schemas};
use crate::{report, state};

const PAUSE_AFTER_SETBACK: Duration = Duration::from_secs(1);

const EXAMPLES: &str = r"Examples:
  One topic:
    floodmark relay --brokers localhost:9092 --group clean --from orders --to orders.clean
  Every table of a connector, now and later:
    floodmark relay --brokers localhost:9092 --group clean --from '^shop\.' --to '{topic}.clean' --create-topics";

/// Copy Kafka topics without their repeats, exactly once
///
/// Output, offsets and state are committed in one transaction, so read the output with isolation.level=read_committed.
/// Relays with the same --group share the partitions. SIGTERM finishes the batch and exits with 0.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("cluster").arg("brokers").required(true))]
pub struct Arguments {
    #[command(flatten)]
    address: Address,

    /// The topics to read, with commas between them, or a pattern that begins with ^; may be given again
    #[arg(long, value_name = "TOPIC", required = true, num_args = 1..)]
    from: Vec<String>,

    /// Topics that no pattern takes, given as for --from; it never takes what a relay writes
    #[arg(long, value_name = "TOPIC", num_args = 1..)]
    exclude: Vec<String>,

    /// The topic to write; {topic} stands for the input's name
    #[arg(long, value_name = "TOPIC", value_parser = Template::parse)]
    to: Template,

    /// Write each dropped record to this topic, with its reason in a header; {topic} works here too
    #[arg(long, value_name = "TOPIC", value_parser = Template::parse)]
    dropped: Option<Template>,

    /// Create the topics of --to and --dropped that are missing, to keep as much as their inputs
    #[arg(long)]
    create_topics: bool,

    /// Pass everything and store no state; only report what would be dropped
    #[arg(long)]
    dry_run: bool,

    /// Serve Prometheus's /metrics, and /health, at this address
    #[arg(long, value_name = "HOST:PORT")]
    metrics: Option<String>,

    #[command(flatten)]
    schemas: schemas::Arguments,

    #[command(flatten)]
    filter: FilterArguments,
}

/// What outlasts a session.
struct Relay {
    cluster: Cluster,
    route: Route,
    settings: Settings,
    schemas: RefCell<Schemas>,
    state_topic: String,
    creates_topics: bool,
    is_dry_run: bool,
    metrics: Metrics,
    register: RefCell<Register>,
    /// The partitions whose log has turned out to be another than the one that was relayed.
    rewritten: RefCell<BTreeSet<Partition>>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let relay = Relay::new(arguments)?;
    let error = relay.run();
    if !error.is::<signal::Stopped>() {
        return Err(state::name_in(setback::with_cure(error), Some(&relay.state_topic)));
    }
    let dry_run =
        if relay.is_dry_run { "dry run: all records were written and no state was stored; else " } else { "" };
    report::say(format_args!("{dry_run}{}", report::summary(&relay.metrics.update(|figures| figures.totals()))));
    Ok(())
}

impl Relay {
    fn new(arguments: &Arguments) -> Result<Self> {
        let mut settings = arguments.filter.settings()?;
        // Offsets are committed with the state, so no record is ever read again.
        (settings.truncates_by_partition, settings.reread_depth) = (true, 0);
        let state_topic = arguments.address.state_topic()?;
        let (from, excluded) =
            (Selection::parse("--from", &arguments.from)?, Selection::parse("--exclude", &arguments.exclude)?);
        let route = Route::new(from, excluded, arguments.to.clone(), arguments.dropped.clone(), &state_topic)?;
        let schemas = Schemas::open(&arguments.schemas)?.into();
        report::warn_if_lossy(settings.strategy);
        signal::watch()?;
        let metrics = Metrics::default();
        metrics.update(|figures| figures.window = settings.window);
        if let Some(address) = &arguments.metrics {
            http::serve(address, &metrics)?;
        }
        let cluster = Cluster::connect(&arguments.address)?;
        // Later on, a topic that is missing is waited for: it may be about to be made again.
        topics::check_named_inputs(&route, &cluster.describe(&route.named).map_err(setback::with_cure)?)?;
        let (creates_topics, is_dry_run) = (arguments.create_topics, arguments.dry_run);
        let (register, rewritten) = Default::default();
        Ok(Self {
            cluster,
            route,
            settings,
            schemas,
            state_topic,
            creates_topics,
            is_dry_run,
            metrics,
            register,
            rewritten,
        })
    }

    /// Returns what has ended it.
    fn run(&self) -> anyhow::Error {
        loop {
            match signal::check().and_then(|()| Session::open(self)?.run()) {
                Ok(()) => report::say("the input topics have changed"),
                Err(error) if setback::is_setback(&error) => {
                    report::say(format_args!(
                        "warning: {}; starting over from the last commit",
                        setback::spell(&error)
                    ));
                    self.metrics
                        .update(|figures| (figures.setbacks, figures.last_at_work) = (figures.setbacks + 1, None));
                    thread::sleep(PAUSE_AFTER_SETBACK);
                }
                Err(error) => return error,
            }
        }
    }
}
