//! One stay in the consumer group, with its own clients. It ends at a signal, a failure, or a change of the topics.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::cluster::Partition;
use super::group::{Member, Rebalance};
use super::native::Topic;
use super::outputs::{self, ShorterLives};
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
    pub shorter_lives: ShorterLives,
    /// None in a dry run.
    pub state_topic: Option<StateTopic>,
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
        let state_topic = (!relay.is_dry_run).then(|| StateTopic::find_or_create(cluster, &relay.state_topic));
        Ok(Self {
            relay,
            shorter_lives,
            state_topic: state_topic.transpose()?,
            member: Member::join(cluster, &inputs)?,
            inputs,
        })
    }

    /// Returns once the input topics have changed.
    pub fn run(&self) -> Result<()> {
        let (mut tenure, mut next_survey) = (None, Instant::now() + SURVEY_INTERVAL);
        let (mut has_stale_assignment, mut is_covered) = (false, true);
        loop {
            signal::check()?;
            let records = self.member.gather()?;
            match (self.member.take_rebalance()?, &mut tenure) {
                (Some(rebalance), _) => {
                    (tenure, has_stale_assignment) = (None, false);
                    if let Rebalance::Assigned(assignment) = rebalance {
                        has_stale_assignment = assignment.partitions.iter().any(|it| !self.is_input(it));
                        is_covered = self.is_covered()?;
                        if !has_stale_assignment {
                            tenure = Tenure::begin(self, assignment)?;
                        }
                    }
                }
                (None, Some(tenure)) => tenure.relay(&records)?,
                (None, None) => {}
            }
            let is_at_work = is_covered && !has_stale_assignment;
            self.relay.metrics.update(|figures| figures.last_at_work = is_at_work.then(Instant::now));
            if Instant::now() >= next_survey {
                if topics::find_inputs(self.relay)? != self.inputs {
                    return Ok(());
                }
                // A member with a group.instance.id gets its old partitions back, whatever it asks for (KAFKA-12759).
                is_covered = is_at_work && self.is_covered()?;
                if !is_covered {
                    report::say("the group's partitions are out of date; asking for a rebalance");
                    self.member.subscribe(&self.inputs)?;
                }
                next_survey = Instant::now() + SURVEY_INTERVAL;
            }
        }
    }

    /// Says whether some member has each partition of the inputs, or a rebalance is about to see to that.
    fn is_covered(&self) -> Result<bool> {
        let Some(assigned) = self.member.assigned_to_any(&self.relay.cluster.group)? else { return Ok(true) };
        let has_all =
            |(name, topic): (&String, &Topic)| (0..topic.partitions).all(|it| assigned.contains(&(name.clone(), it)));
        Ok(self.inputs.iter().all(has_all))
    }

    fn is_input(&self, (topic, _): &Partition) -> bool {
        self.inputs.contains_key(topic)
    }

    pub fn input(&self, topic: &str) -> Result<&Topic, Setback> {
        self.inputs.get(topic).ok_or_else(|| Setback(format!("the group has assigned {topic}, which is no input")))
    }
}
