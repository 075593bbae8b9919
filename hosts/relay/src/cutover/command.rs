//! Prints the plan, and carries it out.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use floodmark_common::WrongUsage;
use floodmark_common::report::{self, counted};
use floodmark_host::dedup::Sink;

use super::plan::{self, Move};
use crate::kafka::address::Address;
use crate::kafka::cluster::Cluster;
use crate::kafka::reader::Reader;
use crate::kafka::{offsets, setback};

/// Move a stopped consumer group from a relay's inputs to its outputs, or back
///
/// The consumer then gets each change that it has not read, and none that it has. The relays may keep running.
#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("cluster").arg("group").required(true), after_help = "\
Examples:
  floodmark cutover --brokers localhost:9092 --group clean --consumer-group billing --dry-run
  floodmark cutover --brokers localhost:9092 --group clean --consumer-group billing --back")]
pub struct Arguments {
    #[command(flatten)]
    address: Address,

    /// The group to move
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    consumer_group: String,

    /// Move it from the outputs to the inputs
    #[arg(long)]
    back: bool,

    /// Print the plan, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// What the consumer does with the records; only one that appends can be moved from inside a replay
    #[arg(long, value_name = "KIND", default_value = "keyed", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Sink::ALL.map(|(name, _)| name)))]
    sink: String,
}

/// Moves all of the group's offsets, or none.
pub fn run(arguments: &Arguments) -> Result<()> {
    if arguments.consumer_group == arguments.address.group {
        bail!(WrongUsage("--group names the relays, and --consumer-group the consumer that is to move".into()));
    }
    cut_over(arguments).map_err(setback::with_cure)
}

fn cut_over(arguments: &Arguments) -> Result<()> {
    let (cluster, group) = (Cluster::connect(&arguments.address)?, &arguments.consumer_group);
    let is_running = cluster.has_members(group)?;
    ensure!(arguments.dry_run || !is_running, "the group {group} is running\n  stop its consumers first");
    let (left, joined) = if arguments.back { ("outputs", "inputs") } else { ("inputs", "outputs") };
    let consumer = Reader::of_group(&cluster, group)?;
    let moves = plan::plan(&cluster, &consumer, arguments.back)?;
    ensure!(
        !moves.is_empty(),
        "the group {group} has no offset in the relays' {left}\n  check --consumer-group and --back"
    );
    report::print(String::from_iter(moves.iter().map(spell)))?;
    ensure!(
        Sink::parse(&arguments.sink) == Some(Sink::Append) || !moves.iter().any(|it| it.is_inside_replay),
        "the consumer has read a part of a replay, so a table that it keeps by key would stay in the past\n  \
         let it read on until the replay is over or, if it only counts or notifies, pass --sink append"
    );
    if arguments.dry_run {
        let caveat = if is_running { ", and the group is still running" } else { "" };
        report::say(format_args!("dry run: nothing was moved{caveat}"));
        return Ok(());
    }
    let targets = BTreeMap::from_iter(
        moves.iter().map(|Move { to: (partition, offset), .. }| (partition, (*offset, String::new()))),
    );
    let count = counted(targets.len() as u64, "offset");
    consumer.commit(&offsets::noted_list(targets)?)?;
    let setting = if arguments.back { "" } else { ", with isolation.level=read_committed" };
    report::say(format_args!("set {count}; now start {group} on the {joined}{setting}"));
    Ok(())
}

fn spell(Move { from: ((left, number), before), to: ((joined, _), after), is_inside_replay }: &Move) -> String {
    let remark = if *is_inside_replay { " (inside a replay)" } else { "" };
    format!("{left} partition {number} offset {before} -> {joined} offset {after}{remark}\n")
}
