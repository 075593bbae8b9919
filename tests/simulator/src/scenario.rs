//! All that one seed decides, and the promises that hold for it.

use std::fmt::Write;
use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;
use floodmark::dedup::{Delivery, Settings, Sink, Strategy, TimeRange};

use crate::world::pick;
use crate::{
    Demand, Excuse, Fault, Flavor, Host, Open, Promise, Recovery, Run, Stream, Violation, Workload, host, redpanda,
};

/// No stream outruns this window.
pub const AMPLE_WINDOW: u32 = 20_000;

/// A workload, and a host that filters its stream under faults.
///
/// ```
/// use floodmark_simulator::{Scenario, native};
///
/// assert!(Scenario::random(7).check(&native).is_ok());
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scenario {
    /// What happens upstream.
    pub workload: Workload,
    /// What the filter drops.
    pub strategy: Strategy,
    /// How much it remembers.
    pub window: u32,
    /// How much more it keeps in its store.
    pub history: u64,
    /// What is done with its output.
    pub sink: Sink,
    /// How the host commits.
    pub host: Host,
    /// The most records that it judges at once.
    pub longest_batch: usize,
    /// The steps that go wrong.
    pub faults: Vec<Fault>,
}

/// How much was put to the test.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The records read.
    pub records: usize,
    /// The repeats among them.
    pub repeats: usize,
    /// The records that did not come out, and how many of them promise 2 demanded.
    pub drops: Demand,
    /// The faults that struck.
    pub faults: usize,
}

impl std::ops::AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.records += other.records;
        self.repeats += other.repeats;
        self.drops += other.drops;
        self.faults += other.faults;
    }
}

impl Scenario {
    /// Draws a scenario.
    pub fn random(seed: u64) -> Self {
        use Host::*;
        let hosts = [Transactional, Transactional, Relay, Bookmarked, AtLeastOnce, Rereading, Replayed, Redpanda];
        Self::on(pick(&mut Rng::with_seed(seed.rotate_left(32) ^ 1), &hosts), seed)
    }

    /// Draws a scenario that `host` can meet.
    pub fn on(host: Host, seed: u64) -> Self {
        use Host::*;
        let (mut workload, random) = (Workload::random(seed), &mut Rng::with_seed(!seed));
        let (start, length, pad) = (random.i64(0..60), random.i64(1..80), random.i64(0..100));
        let range = TimeRange::new(start, start + length, Some(start - pad)).expect("it ends after it starts");
        workload.unsettle(random, matches!(host, Transactional | Bookmarked));
        workload.tells_partitions |= host == Relay;
        let strategy = match random.u8(..20) {
            _ if host == Redpanda => Strategy::Window,
            0 => Strategy::None,
            1..3 => Strategy::Ordered,
            3..5 => Strategy::FullInRange(range),
            5..9 => Strategy::Full,
            _ => Strategy::Window,
        };
        // Where commits are sometimes hidden, "below the mark" has no one meaning to check.
        if workload.flavor == Flavor::PostgresqlForgetful
            && matches!(strategy, Strategy::Ordered | Strategy::FullInRange(_))
        {
            workload.flavor = Flavor::Postgresql;
        }
        // Copies with later times look like a rewind to a strategy that remembers no change.
        if workload.flavor == Flavor::MysqlUpgraded && matches!(strategy, Strategy::Ordered | Strategy::FullInRange(_))
        {
            workload.flavor = Flavor::Mysql;
        }
        let is_plain = random.u8(..8) == 0;
        if is_plain {
            workload.make_plain();
        }
        let windows = [1, 2, 3, 5, 8, 20, 50, 300, AMPLE_WINDOW, AMPLE_WINDOW];
        let window = |random: &mut Rng| if is_plain { AMPLE_WINDOW } else { pick(random, &windows) };
        let history = |random: &mut Rng| pick(random, &[0, 0, 1, 3, 10, 40, AMPLE_WINDOW.into()]);
        let longest_batch = pick(random, &[2, 5, 10, 30, 100]) * (1 + workload.steps.len() / 100);
        let fault = |random: &mut Rng| Fault {
            step: random.usize(..12 + 12 * workload.steps.len() / longest_batch),
            applied: random.usize(..60),
            recovery: match random.u8(..13) {
                0 => Recovery::Resize(window(random)),
                12 => Recovery::ResizeHistory(history(random)),
                1 => Recovery::GoFull,
                2 => Recovery::Amnesia,
                3..6 => Recovery::Handover,
                6..9 => Recovery::Rollback,
                _ => Recovery::Restart,
            },
        };
        let faults = (0..pick(random, &[0, 1, 2, 6, 12])).map(|_| fault(random)).collect();
        let sink = if random.u8(..6) == 0 { Sink::Append } else { Sink::Keyed };
        Self { strategy, window: window(random), history: history(random), sink, host, longest_batch, faults, workload }
    }

    /// Names the filter that it tests: a host's own settings, or else the strategy.
    pub fn kind(&self) -> &'static str {
        match (self.host, self.strategy) {
            (Host::Relay, Strategy::Window) => "relay",
            (Host::Redpanda, _) => "redpanda",
            (_, strategy) => strategy.name(),
        }
    }

    /// Runs it, and checks all that its strategy and its host promise.
    pub fn check(&self, open: Open<'_>) -> Result<Coverage, Violation> {
        self.check_on(&self.workload.stream(), open)
    }

    /// Fails, tears and crashes each step in turn, in place of its own faults. Returns the first that goes wrong.
    pub fn fail_every_step(&self, open: Open<'_>) -> Result<Coverage, Box<Self>> {
        let (stream, mut coverage) = (self.workload.stream(), Coverage::default());
        let mut scenario = Self { faults: Vec::new(), ..self.clone() };
        let steps = scenario.run(&stream, open).map_err(|_| scenario.clone())?.steps;
        for (step, parts) in steps.into_iter().enumerate() {
            for applied in 0..=parts {
                for recovery in [Recovery::Rollback, Recovery::Restart] {
                    scenario.faults = vec![Fault { step, applied, recovery }];
                    coverage += scenario.check_on(&stream, open).map_err(|_| scenario.clone())?;
                }
            }
        }
        Ok(coverage)
    }

    /// Lists the scenario, and each record with the number of times that it came out.
    pub fn describe(&self, open: Open<'_>) -> String {
        let stream = self.workload.stream();
        let output = self.run(&stream, open).unwrap_or_default().output;
        let mut text = format!("{self:?}\n");
        for (number, record) in stream.records.iter().enumerate() {
            let times = output.iter().filter(|&&written| written == number).count();
            _ = writeln!(text, "  {times} × {record}");
        }
        text
    }

    pub(crate) fn settings(&self, stream: &Stream) -> Settings {
        let mut settings = Settings::default();
        (settings.strategy, settings.window) = (self.strategy, self.window);
        (settings.history, settings.sink) = (Some(self.history), self.sink);
        (settings.seed, settings.keys_not_unique) = ([self.workload.seed, 0], stream.keys_not_unique);
        if self.host == Host::Replayed {
            (settings.delivery, settings.gaps_hide_records) = (Delivery::Replayed, true);
        }
        if self.host == Host::Relay {
            (settings.truncates_by_partition, settings.reread_depth) = (true, 0);
        }
        settings
    }

    fn run(&self, stream: &Stream, open: Open<'_>) -> Result<Run, Violation> {
        let run = panic::catch_unwind(AssertUnwindSafe(|| match self.host {
            Host::Redpanda => Ok(redpanda::run(self, stream)),
            _ => host::run(self, stream, open),
        }));
        run.unwrap_or_else(|_| Promise::NoError.broken("it panicked".into()))
    }

    fn check_on(&self, stream: &Stream, open: Open<'_>) -> Result<Coverage, Violation> {
        let Run { output, recoveries, has_unseen_output, batch_starts, .. } = self.run(stream, open)?;
        let is_calm = recoveries.is_empty();
        match (self.host, self.strategy) {
            (Host::Rereading, Strategy::Ordered) => stream.check_loss_of_ordered_rereads(&output)?,
            _ => stream.check_loss_under(&self.strategy, &output)?,
        }
        // A host that goes back in one partition alone gives a key that has moved another order than the stream's.
        let loses_place = self.host == Host::Bookmarked && !self.workload.rereads.is_empty();
        let keeps_order = is_calm || !matches!(self.host, Host::AtLeastOnce | Host::Redpanda) && !loses_place;
        if matches!(self.strategy, Strategy::Window | Strategy::Full) && self.sink == Sink::Keyed && !has_unseen_output
        {
            stream.check_no_harm_where(&output, |record| keeps_order || !record.topic.has_grown)?;
        }

        let (mut drops, settings) = (Demand::default(), self.settings(stream));
        let keeps_settings = !recoveries
            .iter()
            .any(|it| matches!(it, Recovery::Resize(_) | Recovery::ResizeHistory(_) | Recovery::GoFull));
        if is_calm && self.host == Host::Redpanda {
            drops = stream.check_exactly_once_by_key(&settings, &output, &batch_starts)?;
        } else if is_calm || self.host.is_atomic() && keeps_settings {
            drops = stream.check_exactly_once(&settings, &output)?;
            let at_once = || Self { faults: Vec::new(), longest_batch: usize::MAX, ..self.clone() }.run(stream, open);
            // A commit under `ordered` frees room in the window, so a small one reaches further after a restart.
            // It also forgets that a key has been on another partition, below that one's mark.
            let is_freed = (self.window as usize) < stream.records.len() || stream.topics[0].has_grown;
            let may_differ = self.strategy == Strategy::Ordered && is_freed;
            if !is_calm && !may_differ && at_once()?.output != output {
                return Promise::SameAfterRestart.broken("one unbroken run gives another output".into());
            }
        } else {
            drops.excuse(Excuse::HostFault, stream.passed(&output).into_iter().filter(|passed| !passed).count());
        }
        let records = stream.records.len();
        Ok(Coverage { records, repeats: stream.repeats_among(0..records), drops, faults: recoveries.len() })
    }
}
