//! One stay in the consumer group, with its own clients. It ends at a signal, a failure, or a change of the topics.

use anyhow::Result;
use floodmark_common::report;

use crate::cluster::Partition;
use crate::group::Member;
use crate::native::Topic;
use crate::outputs::{self, ShorterLives};
use crate::relay::Relay;
use crate::setback::Setback;
use crate::state_topic::StateTopics;
use crate::topics::{self, Inputs};

pub struct Session<'a> {
    pub relay: &'a Relay,
    pub inputs: Inputs,
    pub shorter_lives: ShorterLives,
    /// None in a dry run.
    pub state_topics: Option<StateTopics>,
    pub member: Member,
}

impl<'a> Session<'a> {
    pub fn open(relay: &'a Relay) -> Result<Self> {
        let cluster = &relay.cluster;
        let inputs = topics::find_inputs(relay)?;
        if inputs.is_empty() {
            report::say("warning: there is no input topic; waiting for one");
        }
        let shorter_lives = outputs::prepare(relay, &inputs)?;
        let keeps_history = relay.settings.history_limit() > 0;
        let state_topics =
            (!relay.is_dry_run).then(|| StateTopics::find_or_create(cluster, &relay.state_topic, keeps_history));
        Ok(Self {
            relay,
            shorter_lives,
            state_topics: state_topics.transpose()?,
            member: Member::join(cluster, &inputs)?,
            inputs,
        })
    }

    /// Says whether some member has each partition of the inputs, or a rebalance is about to assign them.
    pub fn is_covered(&self) -> Result<bool> {
        let Some(assigned) = self.member.assigned_to_any(&self.relay.cluster.group)? else { return Ok(true) };
        let has_all =
            |(name, topic): (&String, &Topic)| (0..topic.partitions).all(|it| assigned.contains(&(name.clone(), it)));
        Ok(self.inputs.iter().all(has_all))
    }

    pub fn is_input(&self, (topic, _): &Partition) -> bool {
        self.inputs.contains_key(topic)
    }

    pub fn input(&self, topic: &str) -> Result<&Topic, Setback> {
        self.inputs.get(topic).ok_or_else(|| Setback(format!("the group has assigned {topic}, which is no input")))
    }
}
