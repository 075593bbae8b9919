//! Makes a failure small enough to read.

use floodmark::dedup::{Sink, Strategy};

use crate::scenario::AMPLE_WINDOW;
use crate::{Action, Host, Open, Reading, Scenario, Step};

impl Scenario {
    /// Returns the simplest scenario that it can find that breaks the same promise.
    pub fn shrink(mut self, open: Open<'_>) -> Self {
        let broken = |scenario: &Self| scenario.check(open).err().map(|violation| violation.promise);
        let Some(promise) = broken(&self) else { return self };
        while let Some(simpler) = self.simpler().into_iter().find(|it| *it != self && broken(it) == Some(promise)) {
            self = simpler;
        }
        self
    }

    /// Shrinks a scenario that fails, and says what went wrong in it.
    pub fn report(self, open: Open<'_>) -> String {
        let shrunk = self.shrink(open);
        let outcome = shrunk.check(open).map_or_else(|violation| violation.to_string(), |_| "it passes".into());
        format!("{outcome}\n{}", shrunk.describe(open))
    }

    /// Lists the scenarios that are one change simpler, the greatest changes first.
    fn simpler(&self) -> Vec<Self> {
        let mut all = Vec::new();
        let mut with = |change: &dyn Fn(&mut Self)| {
            let mut scenario = self.clone();
            change(&mut scenario);
            all.push(scenario);
        };
        let length = self.workload.steps.len();
        for run in std::iter::successors(Some(length / 2), |&run| (run > 1).then_some(run / 2)).map(|run| run.max(1)) {
            for start in (0..length).step_by(run) {
                with(&|it| _ = it.workload.steps.drain(start..length.min(start + run)));
            }
        }
        (0..self.faults.len()).for_each(|fault| with(&|it| _ = it.faults.remove(fault)));
        with(&|it| it.host = Host::Transactional);
        with(&|it| it.strategy = Strategy::Window);
        with(&|it| it.window = AMPLE_WINDOW);
        with(&|it| it.history = 0);
        with(&|it| it.sink = Sink::Keyed);
        with(&|it| it.workload.resends = false);
        with(&|it| it.workload.has_metadata = false);
        with(&|it| it.workload.has_schemas = false);
        with(&|it| it.workload.has_tombstones = false);
        with(&|it| it.workload.reading = Reading::Live);
        (0..self.workload.rereads.len()).for_each(|reread| with(&|it| _ = it.workload.rereads.remove(reread)));
        with(&|it| it.workload.tells_partitions = true);
        with(&|it| it.workload.has_partial_old_rows = false);
        with(&|it| it.workload.missed = 0);
        with(&|it| it.workload.missed = it.workload.missed.saturating_sub(1));
        with(&|it| it.workload.tables.truncate(1));
        (0..self.workload.tables.len()).for_each(|table| with(&|it| it.workload.tables[table].partitions = 1));
        (0..length).for_each(|step| with(&|it| shorten(&mut it.workload.steps[step])));
        all
    }
}

fn shorten(step: &mut Step) {
    if let Step::Statement { action: Action::Copy { rows: count, .. } | Action::Flip { times: count, .. }, .. } = step {
        *count = *count * 3 / 4;
    }
}
