//! One stay in the consumer group, with its own clients. It ends at a signal, a failure, or the loss of an input.

use anyhow::Result;

use crate::group::Member;
use crate::offset_map;
use crate::relay::Relay;
use crate::state::topics::StateTopics;
use crate::topics::Topics;

pub struct Session<'a> {
    pub relay: &'a Relay<'a>,
    pub state_topics: StateTopics,
    pub has_map: bool,
    pub member: Member,
}

impl<'a> Session<'a> {
    pub fn open(relay: &'a Relay<'a>) -> Result<Self> {
        let cluster = &relay.cluster;
        let state_topics = StateTopics::find_or_create(cluster, relay.settings.history_limit() > 0)?;
        let has_map = offset_map::prepare(cluster, &mut relay.warnings.borrow_mut())?;
        Ok(Self { relay, state_topics, has_map, member: Member::open(cluster)? })
    }

    /// Says whether some member has each partition of the inputs, or a rebalance is about to assign them.
    pub fn covers(&self, topics: &Topics) -> Result<bool> {
        let assigned = self.member.assigned_to_any(&self.relay.cluster.group)?;
        Ok(assigned.is_none_or(|assigned| topics.partitions().is_subset(&assigned)))
    }
}
