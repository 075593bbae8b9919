//! Checks or creates the output topics, so that each input's records have a topic that will keep them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use floodmark_common::report;

use crate::relay::Relay;
use crate::retention::{self, TopicSettings};
use crate::topics::Inputs;
use crate::{admin, names, setback};

/// For each input whose output keeps less than it does, the age past which the output deletes a record.
pub type ShorterLives = BTreeMap<String, i64>;

/// What one topic must take.
#[derive(Default)]
struct Need<'a> {
    inputs: Vec<&'a String>,
    partitions: i32,
    takes_passed: bool,
}

pub fn prepare(relay: &Relay, inputs: &Inputs) -> Result<ShorterLives> {
    let (cluster, needs) = (&relay.cluster, needs(relay, inputs));
    let outputs = cluster.describe(needs.keys())?;
    if let Some((name, need)) = needs.iter().find(|(name, _)| !outputs.contains_key(*name) && !relay.creates_topics) {
        bail!(
            "the output topic {name} does not exist\n  create it with --partitions {}, or pass --create-topics",
            need.partitions
        );
    }
    enter_in_register(relay, needs.keys().chain([&relay.state_topic, &cluster.history_topic]))?;
    let settings = admin::settings(cluster, inputs.keys().chain(outputs.keys()))?;
    for (name, need) in &needs {
        let partitions = match outputs.get(name) {
            Some(output) => output.partitions,
            None => create(relay, name, need, &settings)?,
        };
        ensure!(
            partitions >= need.partitions,
            "the output topic {name} has too few partitions: {partitions}, and its input has {needed}\n  \
             a record keeps its partition's number; run kafka-topics --alter --topic {name} --partitions {needed}",
            needed = need.partitions
        );
    }

    let mut lives = ShorterLives::new();
    for (input, output) in
        inputs.keys().map(|it| (it, relay.route.output.fill(it))).filter(|it| outputs.contains_key(&it.1))
    {
        match settings.get(input).zip(settings.get(&output)) {
            Some((of_input, of_output)) => {
                lives.extend(retention::shorter_life_ms(of_input, of_output).map(|it| (input.clone(), it)))
            }
            None => report::say(format_args!(
                "warning: cannot tell whether {output} keeps old records as long as {input}; grant DescribeConfigs on both"
            )),
        }
    }
    Ok(lives)
}

fn needs<'a>(relay: &Relay, inputs: &'a Inputs) -> BTreeMap<String, Need<'a>> {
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
fn enter_in_register<'a>(relay: &Relay, names: impl Iterator<Item = &'a String>) -> Result<()> {
    match relay.register.borrow_mut().enter(&relay.cluster, names) {
        Err(error) if setback::is_denial(&error) && !relay.route.has_patterns() => {
            report::say(format_args!(
                "warning: other relays' patterns may take this one's outputs; grant Create, Read and Write on {}",
                names::REGISTER_TOPIC
            ));
            Ok(())
        }
        outcome => outcome,
    }
}

/// Returns how many partitions the new topic has.
fn create(relay: &Relay, name: &String, need: &Need<'_>, settings: &BTreeMap<String, TopicSettings>) -> Result<i32> {
    let of_input = |&input: &&String| {
        let unseen = || {
            format!(
                "cannot give {name} the retention of {input}\n  grant DescribeConfigs on it, or create {name} yourself"
            )
        };
        settings.get(input).with_context(unseen)
    };
    let inputs = need.inputs.iter().map(of_input).collect::<Result<Vec<_>>>()?;
    let wanted = if need.takes_passed { retention::for_output(&inputs) } else { retention::for_dropped(&inputs) };
    let wanted: Vec<_> = wanted.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    Ok(admin::create(&relay.cluster, name, need.partitions, &wanted)?.partitions)
}
