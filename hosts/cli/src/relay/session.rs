//! One stay in the consumer group, with its own clients. It ends at a signal, a failure, or a change of the topics.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::group::{Member, Rebalance};
use super::native::Topic;
use super::setback::Setback;
use super::state_topic::StateTopic;
use super::tenure::Tenure;
use super::topics::{self, Inputs};
use super::{Relay, signal};
use crate::report;

/// How often the relay looks for topics that are new, recreated or wider.
const SURVEY_INTERVAL: Duration = Duration::from_secs(5);

pub struct Session<'a> {
    pub relay: &'a Relay,
    inputs: Inputs,
    /// None in a dry run.
    pub state_topic: Option<StateTopic>,
    pub member: Member,
}

impl<'a> Session<'a> {
    pub fn open(relay: &'a Relay) -> Result<Self> {
        let cluster = &relay.cluster;
        let inputs = topics::find_inputs(cluster, &relay.route)?;
        if inputs.is_empty() {
            report::say("warning: there is no input topic; waiting for one");
        }
        topics::check_outputs(cluster, &relay.route, &inputs, relay.creates_topics)?;
        let state_topic = (!relay.is_dry_run).then(|| StateTopic::find_or_create(cluster, &relay.state_topic));
        Ok(Self { relay, state_topic: state_topic.transpose()?, member: Member::join(cluster, &inputs)?, inputs })
    }

    /// Returns once the input topics have changed.
    pub fn run(&self) -> Result<()> {
        let (mut tenure, mut surveyed) = (None, Instant::now());
        loop {
            signal::check()?;
            let records = self.member.gather()?;
            match (self.member.take_rebalance()?, &mut tenure) {
                (Some(rebalance), _) => {
                    tenure = None;
                    if let Rebalance::Assigned(assignment) = rebalance {
                        tenure = Tenure::begin(self, assignment)?;
                    }
                }
                (None, Some(tenure)) => tenure.relay(&records)?,
                (None, None) => {}
            }
            self.relay.metrics.update(|figures| figures.last_at_work = Some(Instant::now()));
            if surveyed.elapsed() >= SURVEY_INTERVAL {
                if topics::find_inputs(&self.relay.cluster, &self.relay.route)? != self.inputs {
                    return Ok(());
                }
                surveyed = Instant::now();
            }
        }
    }

    pub fn input(&self, topic: &str) -> Result<&Topic, Setback> {
        self.inputs.get(topic).ok_or_else(|| Setback(format!("the group has assigned {topic}, which is no input")))
    }
}
