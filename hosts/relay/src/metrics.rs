//! What this process has committed, and how it stands, in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use floodmark_host::dedup::Counters;
use prometheus::TextEncoder;
use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};

use crate::cluster::Partition;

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
    /// When the relay last came round its loop. None at the start, and after a setback.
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

    pub fn as_text(&self) -> String {
        let records = self.by_topic.iter().flat_map(|(topic, counters)| {
            counters.by_reason().map(move |(reason, count)| {
                let verdict = if reason.passes() { "pass" } else { "drop" };
                sample(&[("topic", topic), ("verdict", verdict), ("reason", reason.name())], count as f64)
            })
        });
        let lag = self
            .lag
            .iter()
            .map(|((topic, number), &lag)| sample(&[("topic", topic), ("partition", &number.to_string())], lag as f64));
        let one = |value: u64| vec![sample(&[], value as f64)];
        let families = [
            family("records_total", "Records judged and committed.", records.collect()),
            family("replays_total", "Runs of repeats.", one(self.replays)),
            family("rewinds_total", "Times that a source's positions went back for good.", one(self.rewinds)),
            family("setbacks_total", "Times that the relay started over from its last commit.", one(self.setbacks)),
            family("forgotten_partitions_total", "States given up because their input had moved.", one(self.forgotten)),
            family("window_changes", "Changes in the window.", one(self.remembered.into())),
            family("window_capacity_changes", "The size of the window.", one(self.window.into())),
            family("lag_offsets", "Offsets not yet read, in each partition that this relay owns.", lag.collect()),
        ];
        let families = Vec::from_iter(families.into_iter().filter(|family| !family.get_metric().is_empty()));
        TextEncoder.encode_to_string(&families).expect("each family has a name and a sample")
    }
}

fn family(name: &str, help: &str, samples: Vec<Metric>) -> MetricFamily {
    let mut family = MetricFamily::default();
    family.set_name(format!("floodmark_{name}"));
    family.set_help(help.into());
    family.set_field_type(if name.ends_with("_total") { MetricType::COUNTER } else { MetricType::GAUGE });
    family.set_metric(samples);
    family
}

/// The family's type decides whether the encoder reads the counter or the gauge.
fn sample(labels: &[(&str, &str)], value: f64) -> Metric {
    let label = |&(name, text): &(&str, &str)| {
        let mut label = LabelPair::default();
        label.set_name(name.into());
        label.set_value(text.into());
        label
    };
    let (mut sample, mut counter, mut gauge) =
        (Metric::from_label(labels.iter().map(label).collect()), Counter::default(), Gauge::default());
    counter.set_value(value);
    gauge.set_value(value);
    sample.set_counter(counter);
    sample.set_gauge(gauge);
    sample
}

#[cfg(test)]
mod tests {
    use floodmark_host::dedup::Reason;

    use super::*;

    #[test]
    fn the_text_has_the_manuals_names_and_labels() {
        let mut figures = Figures { setbacks: 2, window: 100_000_000, ..Figures::default() };
        figures.by_topic.entry("orders".into()).or_default().count_many(Reason::Repeat, 5_000_000_001);
        figures.lag.insert(("orders".into(), 3), 7);
        let text = figures.as_text();
        assert_eq!(
            Vec::from_iter(text.lines().filter(|line| !line.starts_with('#'))),
            [
                r#"floodmark_records_total{topic="orders",verdict="drop",reason="repeat"} 5000000001"#,
                "floodmark_replays_total 0",
                "floodmark_rewinds_total 0",
                "floodmark_setbacks_total 2",
                "floodmark_forgotten_partitions_total 0",
                "floodmark_window_changes 0",
                "floodmark_window_capacity_changes 100000000",
                r#"floodmark_lag_offsets{topic="orders",partition="3"} 7"#,
            ]
        );
        assert!(text.contains("# TYPE floodmark_records_total counter\n"));
        assert!(text.contains("# TYPE floodmark_lag_offsets gauge\n"));
    }
}
