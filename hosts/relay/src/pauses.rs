//! The partitions whose next record an output does not take. Each is tried again, less and less often.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use floodmark_common::report::{self, counted};

use crate::kafka::offsets::Partition;

const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Pauses(BTreeMap<Partition, Pause>);

struct Pause {
    /// The label in the metrics.
    cause: &'static str,
    wait: Duration,
    /// None while it is on trial.
    until: Option<Instant>,
}

impl Pauses {
    pub fn begin(&mut self, partition: Partition, offset: i64, cause: &'static str, why: &str) {
        let wait = self.0.get(&partition).map_or(FIRST_WAIT, |former| LONGEST_WAIT.min(2 * former.wait));
        let ((topic, number), seconds) = (&partition, counted(wait.as_secs(), "second"));
        report::say(format_args!(
            "error: paused {topic} partition {number} offset {offset}: {why}\n  \
             nothing is skipped, and it tries again in {seconds}"
        ));
        self.0.insert(partition, Pause { cause, wait, until: Some(Instant::now() + wait) });
    }

    pub fn end(&mut self, partition: &Partition) {
        if self.0.remove(partition).is_some() {
            report::say(format_args!("{} partition {} goes on", partition.0, partition.1));
        }
    }

    /// Puts those whose time has come on trial.
    pub fn begin_trials(&mut self) {
        let now = Instant::now();
        self.0.values_mut().for_each(|pause| pause.until = pause.until.filter(|&until| until > now));
    }

    pub fn cause(&self, partition: &Partition) -> Option<&'static str> {
        self.0.get(partition).map(|pause| pause.cause)
    }

    pub fn is_waiting(&self, partition: &Partition) -> bool {
        self.0.get(partition).is_some_and(|pause| pause.until.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
