//! Opens a group's state for `status` and `reset`.

use anyhow::{Context, Result, ensure};
use floodmark::store::Space;
use floodmark_common::state;
use floodmark_host::Instance;
use floodmark_host::stores::{Access, MemoryStore};

use crate::cluster::{Address, Cluster};
use crate::history_topic::Chunks;
use crate::mirror::Mirror;
use crate::setback;
use crate::state_topic::{StateTopic, StateTopics};
use crate::writer::Writer;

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
                access == Access::Read || !cluster.has_members()?,
                "the group {group} is running\n  each state has one writer; stop its relays first"
            );
            Ok(())
        };
        check_is_idle()?;
        let mut copy = MemoryStore::default();
        topic.copy(&cluster, &mut copy, |key| access != Access::Read || key.starts_with(&[Space::Partition as u8]))?;
        let (mirror, link) = Mirror::over(Box::new(copy), Chunks::new(&cluster));
        let outcome = work(&mut state::start(mirror)?)?;
        let topics = StateTopics::beside(&cluster, topic)?;
        for writes in link.take_unsent().chunks(WRITES_PER_TRANSACTION) {
            let writer = Writer::start(&cluster)?;
            writer.begin()?;
            writer.send_state(&topics, writes)?;
            // A relay that joins after this check waits for the transaction, since its writes are in the log.
            writer.flush().and_then(|()| check_is_idle())?;
            writer.commit()?;
        }
        Ok(outcome)
    };
    run().map_err(|error| state::name_in(setback::with_cure(error), Some(&name)))
}
