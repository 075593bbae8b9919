//! The flags of `floodmark relay`.

use floodmark_common::{FilterArguments, schemas};

use crate::kafka::address::Address;
use crate::route::Template;
use crate::watch::log;
use crate::write_from::WriteFrom;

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
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("cluster").arg("group").required(true))]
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

    /// Where a new group begins to write: end, a time, or TOPIC:PARTITION:OFFSET,... [default: at the earliest record]
    ///
    /// It learns from the records before that, so that their repeats are dropped. A group that has run ignores this.
    #[arg(long, value_name = "PLACE", value_parser = WriteFrom::parse)]
    pub(crate) write_from: Option<WriteFrom>,

    /// Give each record that passes its input's offset in a header, and its reason if it passes without proof
    #[arg(long)]
    pub(crate) annotate: bool,

    /// Pass everything, and only report what would be dropped; what it learns is kept
    #[arg(long)]
    pub(crate) dry_run: bool,

    /// Stop at the end of the input
    #[arg(long, short = 'e')]
    pub(crate) exit: bool,

    /// Serve Prometheus's /metrics, and /live and /ready, at this address
    #[arg(long, value_name = "HOST:PORT")]
    pub(crate) metrics: Option<String>,

    /// The form of the log, on standard error
    #[arg(long, value_name = "FORM", default_value = "text", ignore_case = true)]
    pub(crate) log_format: log::Format,

    #[command(flatten)]
    pub(crate) schemas: schemas::Arguments,

    #[command(flatten)]
    pub(crate) filter: FilterArguments,
}
