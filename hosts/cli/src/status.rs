//! `floodmark status`.

use std::collections::HashMap;

use anyhow::Result;
use floodmark::watermarks::lines;
use floodmark_common::report::{self, counted};
use floodmark_common::state;
use floodmark_host::Instance;
use floodmark_host::coordinate::Position;
use floodmark_host::dedup::{PartitionStatus, Reach, Reason};
use floodmark_host::stores::Access;
use floodmark_host::view::ViewSummary;
use jiff::Timestamp;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::location::Location;
use crate::relay::Standing;

const COORDINATE_VERSION: u8 = 3;

/// Show where each partition and each view stands
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  floodmark status --brokers localhost:9092 --group clean
  floodmark status --state orders.state --json | jq '.partitions[] | [.topic, .partition, .offset]'")]
pub struct Arguments {
    #[command(flatten)]
    location: Location,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

struct Partition {
    coordinate: Option<String>,
    status: PartitionStatus,
    reach: Reach,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    arguments.location.with_instance(Access::Read, |instance| {
        let (partitions, views) = (instance.status(state::STREAM)?, instance.views()?);
        let reaches = instance.reach(state::STREAM)?.into_iter().map(|it| ((it.topic.clone(), it.partition), it));
        let mut reaches: HashMap<_, _> = reaches.collect();
        // A running filter may commit to Redis between the two calls.
        let describe = |status: PartitionStatus| {
            let reach = reaches.remove(&(status.topic.clone(), status.partition))?;
            Some(Partition { coordinate: coordinate(instance, &status), status, reach })
        };
        let partitions: Vec<_> = partitions.into_iter().filter_map(describe).collect();
        let inputs = arguments.location.standings()?;
        report::print(match arguments.json {
            true => as_json(&partitions, &views, inputs)?,
            false => {
                as_text(&partitions, &views) + &String::from_iter(inputs.iter().flatten().map(|it| format!("{it}\n")))
            }
        })
    })
}

/// Returns the text of the last coordinate, unless the records did not give all its parts.
fn coordinate(instance: &mut Instance, status: &PartitionStatus) -> Option<String> {
    let (partition, offset) = (status.partition?.try_into().ok()?, Position::Offset(status.last_offset?));
    let mut coordinates = instance.coordinates();
    let coordinate = coordinates.create(&status.topic, partition, &offset, None).ok()?;
    coordinates.encode(&coordinate, COORDINATE_VERSION).ok()
}

fn as_text(partitions: &[Partition], views: &[ViewSummary]) -> String {
    let mut text = String::new();
    for Partition { status: it, reach, .. } in partitions {
        let partition = it.partition.map(|number| format!(" partition {number}")).unwrap_or_default();
        let offset = it.last_offset.map(|offset| format!(" at offset {offset}")).unwrap_or_default();
        text += &format!("topic {:?}{partition}{offset}\n", it.topic);
        text += &format!("  strategy {}, {} of a window of {}", it.strategy.name(), it.remembered, it.window);
        text.extend(it.sources.iter().map(|source| format!(", source {source:?}")));
        text += &format!("\n  proof reaches back {}", counted(reach.changes, "change"));
        let since = reach.since_ms.and_then(|time_ms| Timestamp::from_millisecond(time_ms).ok());
        text.extend(since.map(|time| format!(", to source time {time}")));
        text += if reach.has_archive { ", and through an archive" } else { "" };
        text += &format!("\n  {}\n", report::summary(&it.counters).replace('\n', "\n  "));
    }
    for view in views {
        text += &format!("view {:?}: {}", view.name, counted(view.partitions, "partition"));
        if let Some(oldest) = &view.oldest {
            text +=
                &format!(", oldest watermark {} in {}", oldest.source_ts, lines::print_partition(&oldest.partition));
        }
        text += "\n";
    }
    if text.is_empty() { "the state is empty\n".into() } else { text }
}

fn as_json(partitions: &[Partition], views: &[ViewSummary], inputs: Option<Vec<Standing>>) -> Result<String> {
    #[derive(serde::Serialize)]
    struct Status<'a> {
        partitions: Vec<Value>,
        views: Vec<View<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        inputs: Option<Vec<Standing>>,
    }

    #[derive(serde::Serialize)]
    struct View<'a> {
        name: &'a str,
        partitions: u64,
        oldest: Option<i64>,
        /// Raw, so that numbers keep their spelling.
        oldest_partition: Option<Box<RawValue>>,
    }

    let partition = |Partition { coordinate, status: it, reach }: &Partition| {
        json!({
            "topic": it.topic,
            "partition": it.partition,
            "offset": it.last_offset,
            "coordinate": coordinate,
            "strategy": it.strategy.name(),
            "window": it.window,
            "remembered": it.remembered,
            "reach": {"changes": reach.changes, "source_ts_ms": reach.since_ms, "archive": reach.has_archive},
            "sources": it.sources,
            "records": it.counters.records(|_| true),
            "passed": it.counters.records(Reason::passes),
            "dropped": it.counters.records(|reason| !reason.passes()),
            "reasons": Value::from_iter(it.counters.by_reason().map(|(reason, count)| (reason.name(), count))),
            "replays": it.counters.replays,
            "rewinds": it.counters.rewinds,
        })
    };
    let mut status = Status { partitions: partitions.iter().map(partition).collect(), views: Vec::new(), inputs };
    for ViewSummary { name, partitions, oldest } in views {
        let key = oldest.as_ref().map(|it| RawValue::from_string(lines::print_partition(&it.partition))).transpose()?;
        let oldest = oldest.as_ref().map(|it| it.source_ts);
        status.views.push(View { name, partitions: *partitions, oldest, oldest_partition: key });
    }
    Ok(serde_json::to_string(&status)? + "\n")
}
