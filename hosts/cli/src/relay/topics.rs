//! Finds the input topics, and checks that their records have somewhere to go.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::admin;
use super::cluster::Cluster;
use super::native::Topic;
use super::route::Route;

pub type Inputs = BTreeMap<String, Topic>;

/// Returns the input topics that exist now.
pub fn find_inputs(cluster: &Cluster, route: &Route) -> Result<Inputs> {
    let all = if route.has_patterns() { cluster.topic_names()? } else { Vec::new() };
    cluster.describe(all.iter().filter(|topic| route.matches(topic)).chain(&route.named))
}

pub fn check_named_inputs(route: &Route, inputs: &Inputs) -> Result<()> {
    match route.named.iter().find(|&name| !inputs.contains_key(name)) {
        Some(name) => bail!("the input topic {name} does not exist\n  check --from, or create the topic"),
        None => Ok(()),
    }
}

pub fn check_outputs(cluster: &Cluster, route: &Route, inputs: &Inputs, creates: bool) -> Result<()> {
    let mut needs = BTreeMap::<String, i32>::new();
    for (name, input) in inputs {
        let dropped = route.dropped.as_ref().map(|template| (template.fill(name), 1));
        for (output, partitions) in [(route.output.fill(name), input.partitions)].into_iter().chain(dropped) {
            let needed = needs.entry(output).or_default();
            *needed = partitions.max(*needed);
        }
    }
    let outputs = cluster.describe(needs.keys())?;
    for (name, needed) in needs {
        let partitions = match outputs.get(&name) {
            Some(output) => output.partitions,
            None if creates => admin::create(cluster, &name, needed, &[])?.partitions,
            None => bail!(
                "the output topic {name} does not exist\n  \
                 create it with --partitions {needed}, or pass --create-topics"
            ),
        };
        ensure!(
            partitions >= needed,
            "the output topic {name} has too few partitions: {partitions}, and its input has {needed}\n  \
             a record keeps its partition's number; run kafka-topics --alter --topic {name} --partitions {needed}"
        );
    }
    Ok(())
}
