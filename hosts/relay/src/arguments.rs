//! The flags of `floodmark relay`.

use floodmark_common::{FilterArguments, schemas};

use crate::cluster::Address;
use crate::route::Template;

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
    pub(crate) address: Address,

    /// The topics to read, with commas between them, or a pattern that begins with ^; may be given again
    #[arg(long, value_name = "TOPIC", required = true, num_args = 1..)]
    pub(crate) from: Vec<String>,

    /// Topics that no pattern takes, given as for --from; it never takes what a relay writes
    #[arg(long, value_name = "TOPIC", num_args = 1..)]
    pub(crate) exclude: Vec<String>,

    /// The topic to write; {topic} stands for the input's name
    #[arg(long, value_name = "TOPIC", value_parser = Template::parse)]
    pub(crate) to: Template,

    /// Write each dropped record to this topic, with its reason in a header; {topic} works here too
    #[arg(long, value_name = "TOPIC", value_parser = Template::parse)]
    pub(crate) dropped: Option<Template>,

    /// Create the topics of --to and --dropped that are missing, to keep as much as their inputs
    #[arg(long)]
    pub(crate) create_topics: bool,

    /// Pass everything and store no state; only report what would be dropped
    #[arg(long)]
    pub(crate) dry_run: bool,

    /// Serve Prometheus's /metrics, and /health, at this address
    #[arg(long, value_name = "HOST:PORT")]
    pub(crate) metrics: Option<String>,

    #[command(flatten)]
    pub(crate) schemas: schemas::Arguments,

    #[command(flatten)]
    pub(crate) filter: FilterArguments,
}
