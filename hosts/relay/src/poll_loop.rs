//! Polls the consumer group: follows each rebalance, relays the records, and watches the input topics.

use std::time::{Duration, Instant};

use anyhow::Result;
use floodmark_common::{report, signals};

use crate::group::Rebalance;
use crate::owned_partitions::OwnedPartitions;
use crate::session::Session;
use crate::topics;

/// How often the relay looks for topics that are new, recreated or wider.
const SURVEY_INTERVAL: Duration = Duration::from_secs(5);

/// Returns once the input topics have changed.
pub fn run(session: &Session<'_>) -> Result<()> {
    let (mut owned, mut next_survey) = (None, Instant::now() + SURVEY_INTERVAL);
    let (mut has_stale_assignment, mut is_covered) = (false, true);
    loop {
        signals::check()?;
        let records = session.member.gather()?;
        match (session.member.take_rebalance()?, &mut owned) {
            (Some(rebalance), _) => {
                (owned, has_stale_assignment) = (None, false);
                if let Rebalance::Assigned(assignment) = rebalance {
                    has_stale_assignment = assignment.partitions.iter().any(|it| !session.is_input(it));
                    is_covered = session.is_covered()?;
                    if !has_stale_assignment {
                        owned = OwnedPartitions::begin(session, assignment)?;
                    }
                }
            }
            (None, Some(owned)) => owned.relay(&records)?,
            (None, None) => {}
        }
        let is_at_work = is_covered && !has_stale_assignment;
        session.relay.metrics.update(|figures| figures.last_at_work = is_at_work.then(Instant::now));
        if Instant::now() >= next_survey {
            if topics::find_inputs(session.relay)? != session.inputs {
                return Ok(());
            }
            // A member with a group.instance.id gets its old partitions back, whatever it asks for (KAFKA-12759).
            is_covered = is_at_work && session.is_covered()?;
            if !is_covered {
                report::say("the group's partitions are out of date; asking for a rebalance");
                session.member.subscribe(&session.inputs)?;
            }
            next_survey = Instant::now() + SURVEY_INTERVAL;
        }
    }
}
