//! Finds the input topics.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use crate::native::Topic;
use crate::relay::Relay;
use crate::route::Route;

pub type Inputs = BTreeMap<String, Topic>;

/// Returns the input topics that exist now.
pub fn find_inputs(relay: &Relay) -> Result<Inputs> {
    let (cluster, route, mut register) = (&relay.cluster, &relay.route, relay.register.borrow_mut());
    let mut matching = Vec::new();
    if route.has_patterns() {
        matching = cluster.topic_names()?;
        register.refresh(cluster)?;
        matching.retain(|topic| route.matches(topic) && !register.holds(topic));
    }
    cluster.describe(matching.iter().chain(&route.named))
}

pub fn check_named_inputs(route: &Route, inputs: &Inputs) -> Result<()> {
    match route.named.iter().find(|&name| !inputs.contains_key(name)) {
        Some(name) => bail!("the input topic {name} does not exist\n  check --from, or create the topic"),
        None => Ok(()),
    }
}
