//! Checks, creates and widens the output topics, so that each input's records have a topic that will keep them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use crate::kafka::admin::{self, Settings};
use crate::kafka::native::Topic;
use crate::kafka::offsets::Partition;
use crate::kafka::{names, setback};
use crate::relay::Relay;
use crate::retention;

#[derive(Debug, Clone, Default)]
pub struct Outputs {
    /// Those of `--to` and `--dropped` that exist.
    pub topics: BTreeMap<String, Topic>,
    /// For each input whose output keeps less than it does, the age past which the output deletes a record.
    pub shorter_lives_ms: BTreeMap<String, i64>,
    /// By the input that it holds up.
    pub faults: BTreeMap<String, Fault>,
}

/// Why some of an input's partitions have no output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub first_partition: i32,
    pub message: String,
}

/// What one topic must take.
#[derive(Default)]
struct Need<'a> {
    inputs: Vec<&'a String>,
    partitions: i32,
    takes_passed: bool,
}

impl Outputs {
    pub fn hold_up(&self, (topic, number): &Partition) -> bool {
        self.faults.get(topic).is_some_and(|fault| *number >= fault.first_partition)
    }

    /// Says whether all were there, and still are.
    pub fn are_unchanged(&self, relay: &Relay<'_>) -> Result<bool> {
        let found = relay.cluster.describe_each(self.topics.keys())?;
        let is_found = |(name, topic)| matches!(found.get(name), Some(Ok(found)) if found == topic);
        Ok(self.faults.is_empty() && self.topics.iter().all(is_found))
    }
}

pub fn prepare(relay: &Relay<'_>, inputs: &BTreeMap<String, Topic>) -> Result<Outputs> {
    let (cluster, needs, mut outputs) = (&relay.cluster, needs(relay, inputs), Outputs::default());
    let mut found = cluster.describe_each(needs.keys())?;
    let written = needs.keys().filter(|name| relay.flags.create_topics || found.contains_key(*name));
    enter_in_register(relay, written.chain([&cluster.state_topic, &cluster.history_topic, &cluster.map_topic]))?;
    let settings = admin::settings(cluster, inputs.keys().chain(found.keys()))?;
    for input in inputs.keys().filter(|input| matches!(found.get(&relay.route.output.fill(input)), Some(Ok(_)))) {
        outputs.shorter_lives_ms.extend(shorter_life_ms(relay, input, &settings).map(|life| (input.clone(), life)));
    }
    for (name, need) in &needs {
        let existing = found.remove(name).transpose();
        outputs.topics.extend(existing.iter().flatten().map(|topic| (name.clone(), topic.clone())));
        match existing.and_then(|existing| provide(relay, name, need, existing, &settings)) {
            Ok(topic) => _ = outputs.topics.insert(name.clone(), topic),
            Err(error) if setback::is_outage(&error) => return Err(error),
            Err(error) => {
                let first_partition = outputs.topics.get(name).map_or(0, |topic| topic.partitions);
                let fault = Fault { first_partition, message: format!("{:#}", setback::with_cure(error)) };
                for &input in need.inputs.iter().filter(|&&input| inputs[input].partitions > first_partition) {
                    let former = outputs.faults.remove(input).filter(|it| it.first_partition < first_partition);
                    outputs.faults.insert(input.clone(), former.unwrap_or_else(|| fault.clone()));
                }
            }
        }
    }
    Ok(outputs)
}

fn needs<'a>(relay: &Relay<'_>, inputs: &'a BTreeMap<String, Topic>) -> BTreeMap<String, Need<'a>> {
    let mut needs = BTreeMap::<String, Need<'_>>::new();
    for (name, input) in inputs {
        let dropped = relay.route.dropped.as_ref().map(|template| (template.fill(name), false));
        for (output, takes_passed) in [(relay.route.output.fill(name), true)].into_iter().chain(dropped) {
            let need = needs.entry(output).or_default();
            need.inputs.push(name);
            need.partitions = need.partitions.max(if takes_passed { input.partitions } else { 1 });
            need.takes_passed |= takes_passed;
        }
    }
    needs
}

/// A relay that takes no pattern does not depend on the register, so it goes on without the right to use the register.
fn enter_in_register<'a>(relay: &Relay<'_>, names: impl Iterator<Item = &'a String>) -> Result<()> {
    match relay.register.borrow_mut().enter(&relay.cluster, names) {
        Err(error) if setback::is_denial(&error) && !relay.route.has_patterns() => {
            let topic = names::REGISTER_TOPIC;
            let warning =
                format!("other relays' patterns may take this one's outputs; grant Create, Read and Write on {topic}");
            relay.warnings.borrow_mut().warn(topic, warning);
            Ok(())
        }
        outcome => outcome,
    }
}

fn shorter_life_ms(relay: &Relay<'_>, input: &str, settings: &BTreeMap<String, Settings>) -> Option<i64> {
    let output = relay.route.output.fill(input);
    let Some((of_input, of_output)) = settings.get(input).zip(settings.get(&output)) else {
        let warning =
            format!("cannot tell whether {output} keeps old records as long as {input}; grant DescribeConfigs on both");
        relay.warnings.borrow_mut().warn(&warning, &warning);
        return None;
    };
    retention::shorter_life_ms(of_input, of_output)
}

fn provide(
    relay: &Relay<'_>,
    name: &String,
    need: &Need<'_>,
    existing: Option<Topic>,
    settings: &BTreeMap<String, Settings>,
) -> Result<Topic> {
    let (needed, may_create) = (need.partitions, relay.flags.create_topics);
    let topic = match existing {
        Some(topic) => topic,
        None if may_create => create(relay, name, need, settings)?,
        None => bail!(
            "the output topic {name} does not exist\n  create it with --partitions {needed}, or pass --create-topics"
        ),
    };
    match topic.partitions {
        partitions if partitions >= needed => Ok(topic),
        _ if may_create => admin::widen(&relay.cluster, name, needed),
        partitions => bail!(
            "the output topic {name} has too few partitions: {partitions}, and its input has {needed}\n  \
             a record keeps its partition's number; run kafka-topics --alter --topic {name} --partitions {needed}"
        ),
    }
}

fn create(relay: &Relay<'_>, name: &String, need: &Need<'_>, settings: &BTreeMap<String, Settings>) -> Result<Topic> {
    let of_input = |&input: &&String| {
        let unseen = || {
            format!(
                "cannot give {name} the retention of {input}\n  grant DescribeConfigs on it, or create {name} yourself"
            )
        };
        settings.get(input).with_context(unseen)
    };
    let inputs = need.inputs.iter().map(of_input).collect::<Result<Vec<_>>>()?;
    let wanted = match need.takes_passed {
        true if relay.flags.annotate => retention::with_room_for_notes(retention::for_output(&inputs)),
        true => retention::for_output(&inputs),
        false => retention::for_dropped(&inputs),
    };
    let wanted: Vec<_> = wanted.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    admin::create(&relay.cluster, name, need.partitions, &wanted)
}
