//! Polls the consumer group: follows each rebalance, relays the records, and watches the topics.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use floodmark_common::report::{self, counted};
use floodmark_common::signals;

use crate::group::{Assignment, Rebalance};
use crate::owned_partitions::OwnedPartitions;
use crate::session::Session;
use crate::takeover::Holding;
use crate::topics::Topics;
use crate::watch::health::Work;

/// How often the relay looks for topics that are new, gone or wider.
const SURVEY_INTERVAL: Duration = Duration::from_secs(5);

/// How often it says again that an input has no output.
const REMINDER_INTERVAL: Duration = Duration::from_secs(60);

pub enum Ending {
    /// An input has been deleted, and perhaps made again.
    InputGone,
    /// `--exit` has found the end of the input.
    Finished,
}

enum Role<'a> {
    /// It waits for an assignment, with what it had before the rebalance.
    Waiting(Option<Box<Holding>>),
    /// The group has given it partitions that are not of its inputs.
    Misassigned,
    StandingBy,
    Owning(Box<OwnedPartitions<'a>>),
}

struct PollLoop<'a> {
    session: &'a Session<'a>,
    topics: Topics,
    role: Role<'a>,
    is_covered: bool,
    reminded_at: Instant,
}

pub fn run<'a>(session: &'a Session<'a>, topics: Topics) -> Result<Ending> {
    let mut state =
        PollLoop { session, topics, role: Role::Waiting(None), is_covered: true, reminded_at: Instant::now() };
    let (relay, mut surveyed_at) = (session.relay, Instant::now());
    if state.topics.inputs.is_empty() {
        report::say("warning: there is no input topic; waiting for one");
    }
    state.log_faults();
    session.member.subscribe(state.topics.inputs.keys())?;
    loop {
        relay.metrics.report(state.work());
        signals::check()?;
        let records = session.member.gather(relay.pace.get().batch_bytes)?;
        let mut has_kept_inputs = true;
        match (session.member.take_rebalance()?, &mut state.role) {
            (Some(rebalance), _) => has_kept_inputs = state.follow(rebalance)?,
            (None, Role::Owning(owned)) => owned.relay(&records, &state.topics)?,
            (None, _) => {}
        }
        relay.incidents.borrow_mut().log();
        if has_kept_inputs && surveyed_at.elapsed() >= SURVEY_INTERVAL {
            has_kept_inputs = state.survey()? && state.check_coverage().map(|()| true)?;
            surveyed_at = Instant::now();
        }
        if !has_kept_inputs {
            return Ok(Ending::InputGone);
        }
        if relay.flags.exit && state.has_finished()? {
            return Ok(Ending::Finished);
        }
    }
}

impl PollLoop<'_> {
    /// Says whether all the inputs are still there.
    fn follow(&mut self, rebalance: Rebalance) -> Result<bool> {
        self.session.relay.metrics.report(Work::WaitingForGroup);
        self.role = Role::Waiting(self.take_holding().map(Box::new));
        let Rebalance::Assigned(assignment) = rebalance else { return Ok(true) };
        // The rebalance may be for a topic or a partition that another relay has seen first.
        if !self.survey()? {
            return Ok(false);
        }
        self.is_covered = self.session.covers(&self.topics)?;
        self.take_up(assignment).map(|()| true)
    }

    fn take_holding(&mut self) -> Option<Holding> {
        match std::mem::replace(&mut self.role, Role::Waiting(None)) {
            Role::Waiting(holding) => holding.map(|holding| *holding),
            Role::Owning(owned) => Some(owned.into_holding()),
            Role::Misassigned | Role::StandingBy => None,
        }
    }

    fn take_up(&mut self, assignment: Assignment) -> Result<()> {
        let (metrics, former) = (&self.session.relay.metrics, self.take_holding());
        self.role = if assignment.partitions.is_empty() {
            report::say("standing by: other relays have all the partitions");
            metrics.update(|figures| (figures.remembered, figures.lags, figures.paused) = Default::default());
            Role::StandingBy
        } else if assignment.partitions.iter().all(|partition| self.topics.is_input(partition)) {
            metrics.report(Work::Restoring);
            Role::Owning(OwnedPartitions::begin(self.session, &self.topics, assignment, former)?.into())
        } else {
            Role::Misassigned
        };
        Ok(())
    }

    /// Says whether all the inputs are still there.
    fn survey(&mut self) -> Result<bool> {
        let has_pauses = matches!(&self.role, Role::Owning(owned) if owned.has_pauses());
        let found = self.topics.survey(self.session.relay, has_pauses)?;
        let former = std::mem::replace(&mut self.topics, found);
        if !self.topics.has_kept(&former) {
            return Ok(false);
        }
        for input in former.outputs.faults.keys().filter(|&input| !self.topics.outputs.faults.contains_key(input)) {
            report::say(format_args!("{input} goes on"));
        }
        if self.topics.outputs.faults != former.outputs.faults || self.reminded_at.elapsed() >= REMINDER_INTERVAL {
            self.log_faults();
        }
        if let Role::Owning(owned) = &mut self.role {
            owned.resurvey(&self.topics)?;
        }
        if self.topics.inputs != former.inputs {
            report::say("the input topics have changed");
            self.session.member.subscribe(self.topics.inputs.keys())?;
        }
        Ok(true)
    }

    /// A member with a group.instance.id gets its old partitions back, whatever it asks for (KAFKA-12759).
    fn check_coverage(&mut self) -> Result<()> {
        if matches!(self.role, Role::Waiting(_)) {
            return Ok(());
        }
        let was_covered = self.is_covered;
        self.is_covered = !matches!(self.role, Role::Misassigned) && self.session.covers(&self.topics)?;
        // The first time, a rebalance for a new topic may be on its way.
        if !self.is_covered && (!was_covered || matches!(self.role, Role::Misassigned)) {
            report::say("the group's partitions are out of date; asking for a rebalance");
            self.session.member.subscribe(self.topics.inputs.keys())?;
        }
        Ok(())
    }

    fn log_faults(&mut self) {
        self.reminded_at = Instant::now();
        for (input, fault) in &self.topics.outputs.faults {
            let part =
                if fault.first_partition > 0 { &format!(" from partition {} on", fault.first_partition) } else { "" };
            report::say(format_args!("error: paused {input}{part}: {}", fault.message));
        }
    }

    fn work(&self) -> Work {
        match self.role {
            Role::Waiting(_) if self.topics.inputs.is_empty() => Work::WaitingForInput,
            Role::Waiting(_) | Role::Misassigned => Work::WaitingForGroup,
            _ if !self.is_covered => Work::Uncovered,
            Role::StandingBy => Work::StandingBy,
            Role::Owning(_) => Work::Relaying,
        }
    }

    fn has_finished(&mut self) -> Result<bool> {
        match &mut self.role {
            _ if !self.is_covered => Ok(false),
            Role::Owning(owned) if owned.has_reached_end() => {
                owned.publish(&self.topics)?;
                let metrics = &self.session.relay.metrics;
                match metrics.update(|all| all.paused.keys().filter(|&it| all.lags[it].offsets > 0).count()) {
                    0 => Ok(true),
                    paused => {
                        bail!("{} paused before the end\n  the log above says why", counted(paused as u64, "partition"))
                    }
                }
            }
            Role::StandingBy => Ok(true),
            _ => Ok(self.topics.inputs.is_empty()),
        }
    }
}
