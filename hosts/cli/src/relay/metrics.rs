//! What this process has committed, and how it stands, in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use floodmark_host::dedup::Counters;

use super::cluster::Partition;

/// A relay that has not come round its loop for this long is stuck.
const MAX_SILENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Metrics(Arc<Mutex<Figures>>);

#[derive(Default)]
pub struct Figures {
    pub by_topic: BTreeMap<String, Counters>,
    pub replays: u64,
    pub rewinds: u64,
    pub setbacks: u64,
    pub forgotten: u64,
    pub remembered: u32,
    pub window: u32,
    pub lag: BTreeMap<Partition, i64>,
    /// None at the start, and after a setback.
    pub last_at_work: Option<Instant>,
}

impl Metrics {
    pub fn update<T>(&self, change: impl FnOnce(&mut Figures) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Figures {
    pub fn is_healthy(&self) -> bool {
        self.last_at_work.is_some_and(|then| then.elapsed() < MAX_SILENCE)
    }

    pub fn totals(&self) -> Counters {
        let mut totals = Counters::default();
        self.by_topic
            .values()
            .flat_map(Counters::by_reason)
            .for_each(|(reason, count)| totals.count_many(reason, count));
        (totals.replays, totals.rewinds) = (self.replays, self.rewinds);
        totals
    }

    /// A topic's name has no character that a label would have to escape.
    pub fn as_text(&self) -> String {
        let records = self.by_topic.iter().flat_map(|(topic, counters)| {
            counters.by_reason().map(move |(reason, count)| {
                let verdict = if reason.passes() { "pass" } else { "drop" };
                format!(r#"{{topic="{topic}",verdict="{verdict}",reason="{}"}} {count}"#, reason.name())
            })
        });
        let lag =
            self.lag.iter().map(|((topic, number), lag)| format!(r#"{{topic="{topic}",partition="{number}"}} {lag}"#));
        let one = |value: u64| vec![format!(" {value}")];
        let families = [
            ("records_total", "Records judged and committed.", records.collect()),
            ("replays_total", "Runs of repeats.", one(self.replays)),
            ("rewinds_total", "Times that a source's positions went back for good.", one(self.rewinds)),
            ("setbacks_total", "Times that the relay started over from its last commit.", one(self.setbacks)),
            ("forgotten_partitions_total", "States given up because their input had moved.", one(self.forgotten)),
            ("window_changes", "Changes in the window.", one(self.remembered.into())),
            ("window_capacity_changes", "The size of the window.", one(self.window.into())),
            ("lag_offsets", "Offsets not yet read, in each partition that this relay owns.", lag.collect()),
        ];
        let mut text = String::new();
        for (name, help, samples) in families {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            text += &format!("# HELP floodmark_{name} {help}\n# TYPE floodmark_{name} {kind}\n");
            text.extend(samples.iter().map(|sample| format!("floodmark_{name}{sample}\n")));
        }
        text
    }
}
