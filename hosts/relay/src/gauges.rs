//! Works out how far behind each owned partition is, for the metrics and for `--exit`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use rdkafka::{Message, Offset};

use crate::kafka::offsets::Partition;
use crate::records::{self, Incoming};
use crate::session::Session;
use crate::takeover::Holding;
use crate::watch::health::Lag;

const INTERVAL: Duration = Duration::from_millis(250);

pub struct Gauges {
    partitions: BTreeMap<Partition, Gauge>,
    began_ms: i64,
    published_at: Instant,
    /// The filter's count when it was last published.
    rewinds: u64,
}

struct Gauge {
    first_end: i64,
    end: i64,
    position: i64,
    whole_at_ms: Option<i64>,
}

impl Gauges {
    pub fn begin(session: &Session<'_>, holding: &mut Holding) -> Result<Self> {
        let (relay, began_ms) = (session.relay, Timestamp::now().as_millisecond());
        let ends = relay.cluster.offsets(&holding.points.keys().cloned().collect(), Offset::End)?;
        let former = relay.metrics.update(|figures| figures.lags.clone());
        let gauge = |(partition, end): (Partition, i64)| {
            let (position, whole_at_ms) =
                (holding.points[&partition].next, former.get(&partition).map(|it| it.whole_at_ms));
            (partition, Gauge { first_end: end, end, position, whole_at_ms })
        };
        let partitions = ends.into_iter().map(gauge).collect();
        Ok(Self {
            partitions,
            began_ms,
            published_at: Instant::now(),
            rewinds: holding.filter.stats()?.counters.rewinds,
        })
    }

    pub fn are_due(&self) -> bool {
        self.published_at.elapsed() >= INTERVAL
    }

    pub fn have_reached_first_ends(&self, partitions: &BTreeSet<Partition>) -> bool {
        partitions.iter().map(|it| &self.partitions[it]).all(|gauge| gauge.position >= gauge.first_end)
    }

    /// The consumer learns no end of a partition that it does not fetch.
    pub fn note_ends(&mut self, ends: BTreeMap<Partition, i64>) {
        for (partition, end) in ends {
            self.partitions.entry(partition).and_modify(|gauge| gauge.end = end);
        }
    }

    /// All that lies before this record has been relayed.
    pub fn note_reached(&mut self, record: Incoming<'_>) {
        let time_ms = record.timestamp().to_millis().min(Some(Timestamp::now().as_millisecond()));
        let gauge = self.partitions.entry(records::partition_of(record));
        gauge.and_modify(|gauge| gauge.whole_at_ms = gauge.whole_at_ms.max(time_ms));
    }

    /// Kafka last answered a survey at `contact_ms`.
    pub fn publish(
        &mut self,
        session: &Session<'_>,
        holding: &mut Holding,
        paused: BTreeMap<Partition, &'static str>,
        contact_ms: i64,
    ) -> Result<()> {
        let (stats, positions, mut lags) = (holding.filter.stats()?, session.member.positions()?, BTreeMap::new());
        for (partition, gauge) in &mut self.partitions {
            let read = positions.get(partition).copied().filter(|_| !paused.contains_key(partition));
            gauge.position = gauge.position.max(holding.points[partition].next).max(read.unwrap_or(0));
            gauge.end = gauge.end.max(session.member.last_known_end(partition).unwrap_or(0));
            let offsets = (gauge.end - gauge.position).max(0);
            gauge.whole_at_ms = gauge.whole_at_ms.max((offsets == 0).then_some(contact_ms));
            lags.insert(partition.clone(), Lag { offsets, whole_at_ms: gauge.whole_at_ms.unwrap_or(self.began_ms) });
        }
        let rewinds =
            stats.counters.rewinds.saturating_sub(std::mem::replace(&mut self.rewinds, stats.counters.rewinds));
        session.relay.metrics.update(|figures| {
            figures.rewinds += rewinds;
            (figures.remembered, figures.lags, figures.paused) = (stats.remembered, lags, paused);
        });
        self.published_at = Instant::now();
        Ok(())
    }
}
