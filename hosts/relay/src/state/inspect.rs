//! Opens a group's state for `status` and `reset`.

use anyhow::{Context, Result, ensure};
use floodmark::store::Space;
use floodmark_common::state;
use floodmark_host::Instance;
use floodmark_host::stores::{Access, MemoryStore};

use super::mirror::Mirror;
use super::topics::{StateTopic, StateTopics};
use crate::kafka::address::Address;
use crate::kafka::cluster::Cluster;
use crate::kafka::setback;

const WRITES_PER_TRANSACTION: usize = 100_000;

/// Runs `work` on a copy of the state, and commits what it writes. A reader gets only where each partition stands.
pub fn with_instance<T>(address: &Address, access: Access, work: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
    let name = address.state_topic()?;
    let run = || {
        let cluster = Cluster::connect(address)?;
        let topic = StateTopic::find(&cluster, &name)?;
        let topic =
            topic.with_context(|| format!("there is no state topic {name}\n  check --group and --state-topic"))?;
        let check_is_idle = || {
            let group = &cluster.group;
            ensure!(
                access == Access::Read || !cluster.has_members(group)?,
                "the group {group} is running\n  each state has one writer; stop its relays first"
            );
            Ok(())
        };
        check_is_idle()?;
        let mut copy = MemoryStore::default();
        let is_wanted = |key: &[u8]| access != Access::Read || key.starts_with(&[Space::Partition as u8]);
        topic.copy(&cluster, topic.all_homes(), &mut copy, is_wanted)?;
        let mirror = Mirror::over(Box::new(copy), &cluster);
        let outcome = work(&mut state::start(mirror.for_filter())?)?;
        let topics = StateTopics::beside(&cluster, topic)?;
        for writes in mirror.take_unsent().chunks(WRITES_PER_TRANSACTION) {
            let writer = topics.writer(&cluster)?;
            writer.begin()?;
            topics.send(&writer, writes)?;
            // A relay that joins after this check waits for the transaction, since its writes are in the log.
            writer.flush().and_then(|()| check_is_idle())?;
            writer.commit()?;
        }
        Ok(outcome)
    };
    run().map_err(|error| state::name_in(setback::with_cure(error), Some(&name)))
}
