//! The inputs and the outputs, as they were when the relay last looked.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::kafka::native::Topic;
use crate::kafka::offsets::{self, Partition};
use crate::outputs::{self, Outputs};
use crate::relay::Relay;

#[derive(Debug, Clone, Default)]
pub struct Topics {
    pub inputs: BTreeMap<String, Topic>,
    pub outputs: Outputs,
    pub seen_at_ms: i64,
}

impl Topics {
    /// Looks again, and makes what is missing if it may. Settings are read only after a change, or if `is_thorough`.
    pub fn survey(&self, relay: &Relay<'_>, is_thorough: bool) -> Result<Self> {
        let (seen_at_ms, inputs) = (Timestamp::now().as_millisecond(), find_inputs(relay)?);
        let is_same = !is_thorough && inputs == self.inputs && self.outputs.are_unchanged(relay)?;
        let outputs = if is_same { self.outputs.clone() } else { outputs::prepare(relay, &inputs)? };
        Ok(Self { inputs, outputs, seen_at_ms })
    }

    /// At the start, a name that is wrong is most likely mistyped. Later on, its topic may be about to be made again.
    pub fn check_at_start(&self, relay: &Relay<'_>) -> Result<()> {
        if let Some(name) = relay.route.named.iter().find(|&name| !self.inputs.contains_key(name)) {
            bail!("the input topic {name} does not exist\n  check --from, or create the topic");
        }
        match self.outputs.faults.first_key_value() {
            Some((_, fault)) if self.outputs.faults.len() == self.inputs.len() => bail!("{}", fault.message),
            _ => Ok(()),
        }
    }

    pub fn partitions(&self) -> BTreeSet<Partition> {
        offsets::partitions_of(self.inputs.iter().map(|(name, topic)| (name, topic.partitions)))
    }

    pub fn is_input(&self, (topic, number): &Partition) -> bool {
        self.inputs.get(topic).is_some_and(|topic| *number < topic.partitions)
    }

    /// Says whether each of the `former` inputs is still there, and is the same topic.
    pub fn has_kept(&self, former: &Self) -> bool {
        former.inputs.iter().all(|(name, former)| self.inputs.get(name).is_some_and(|topic| topic.id == former.id))
    }
}

fn find_inputs(relay: &Relay<'_>) -> Result<BTreeMap<String, Topic>> {
    let (cluster, route, mut register) = (&relay.cluster, &relay.route, relay.register.borrow_mut());
    let mut matching = Vec::new();
    if route.has_patterns() {
        matching.extend(cluster.topics()?.into_iter().map(|(name, _)| name));
        register.refresh(cluster)?;
        matching.retain(|topic| route.matches(topic) && !register.holds(topic));
    }
    cluster.describe(matching.iter().chain(&route.named))
}
