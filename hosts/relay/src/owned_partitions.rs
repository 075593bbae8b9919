//! The partitions that a relay owns until the next rebalance. Each batch of their records is one transaction.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use floodmark_common::report::{self, Warnings, counted};
use floodmark_common::state;
use floodmark_host::dedup::Verdict;
use floodmark_host::stores::Store;
use floodmark_host::{Batch, Filter};
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Timestamp};

use crate::group::Assignment;
use crate::history_topic::Chunks;
use crate::mirror::{Link, Mirror};
use crate::records::{self, Incoming};
use crate::session::Session;
use crate::setback::Setback;
use crate::takeover::{self, ResumePoints};
use crate::writer::{Refusal, Writer};

const PUBLISH_INTERVAL: Duration = Duration::from_secs(1);

/// Batches of this size stay in the processor's cache while they are judged.
const RECORDS_PER_CALL: usize = 512;

pub struct OwnedPartitions<'a> {
    session: &'a Session<'a>,
    fence: ConsumerGroupMetadata,
    writer: Writer,
    points: ResumePoints,
    filter: Filter,
    link: Link,
    batch: Batch,
    warnings: Warnings,
    published: Published,
}

/// The filter's counters when the metrics were last updated.
struct Published {
    at: Instant,
    replays: u64,
    rewinds: u64,
}

impl<'a> OwnedPartitions<'a> {
    /// Returns nothing if the group has no partition for this relay.
    pub fn begin(session: &'a Session<'a>, assignment: Assignment) -> Result<Option<Self>> {
        if assignment.partitions.is_empty() {
            report::say("standing by: other relays have all the partitions");
            return Ok(None);
        }
        let (began, writer) = (Instant::now(), Writer::start(&session.relay.cluster)?);
        let (store, points) = takeover::take_over(session, &writer, &assignment)?;
        let (store, link): (Box<dyn Store + Send>, _) = if session.relay.is_dry_run {
            (store, Link::default())
        } else {
            let (mirror, link) = Mirror::over(store, Chunks::new(&session.relay.cluster));
            (Box::new(mirror), link)
        };
        let mut filter = state::open_filter(store, session.relay.settings.clone())?;
        for topic in points.keys().map(|(topic, _)| topic).collect::<BTreeSet<_>>() {
            filter.set_partition_count(topic, session.input(topic)?.partitions.try_into()?)?;
        }
        session.member.read_from(&points)?;
        let stats = filter.stats()?;
        report::say(format_args!(
            "relaying {}; restored {} in {:.2} s",
            counted(points.len() as u64, "partition"),
            counted(stats.remembered.into(), "change"),
            began.elapsed().as_secs_f64()
        ));
        let published = Published { at: began, replays: stats.counters.replays, rewinds: stats.counters.rewinds };
        let (batch, warnings) = Default::default();
        Ok(Some(Self { session, fence: assignment.fence, writer, points, filter, link, batch, warnings, published }))
    }

    pub fn relay(&mut self, records: &[BorrowedMessage<'_>]) -> Result<()> {
        let records = self.unrelayed(&Vec::from_iter(records))?;
        if !records.is_empty() {
            self.relay_or_halve(&records)?;
        }
        if !records.is_empty() || self.published.at.elapsed() >= PUBLISH_INTERVAL { self.publish() } else { Ok(()) }
    }

    /// Leaves out each record that was read again only to check that its log is the same.
    fn unrelayed<'r>(&self, records: &[Incoming<'r>]) -> Result<Vec<Incoming<'r>>> {
        let mut fresh = Vec::with_capacity(records.len());
        for run in records::runs(records) {
            let partition = (run[0].topic().to_owned(), run[0].partition());
            let (topic, number) = &partition;
            let Some(point) = self.points.get(&partition) else {
                bail!(Setback(format!("a record came from {topic} partition {number}, which is another relay's")));
            };
            let run = &run[usize::from(point.is_just_past(run[0]))..];
            if let Some(record) = run.iter().find(|record| record.offset() < point.next) {
                let cause = format!("{topic} partition {number} has another record at offset {}", record.offset());
                self.session.relay.rewritten.borrow_mut().insert(partition);
                bail!(Setback(cause));
            }
            fresh.extend(run);
        }
        Ok(fresh)
    }

    /// A broker refuses whole batches. Halving finds the record at fault, and commits all that came before it.
    fn relay_or_halve(&mut self, records: &[Incoming<'_>]) -> Result<()> {
        let verdicts = self.judge(records)?;
        if let Some((first, life_ms)) = self.first_too_old(records, &verdicts) {
            return self.stop_at_old_record(&records[..=first], life_ms);
        }
        self.writer.begin()?;
        #[cfg(feature = "broken-on-purpose")]
        self.commit(records).and_then(|()| self.writer.begin())?;
        let refusal = match self.write(records, &verdicts) {
            Ok(()) => return self.commit(records).map(|()| self.count(records, &verdicts)),
            Err(error) => error.downcast::<Refusal>()?,
        };
        // A producer that was refused has a gap in its sequence numbers, so its next transaction would fail too.
        self.writer = Writer::start(&self.session.relay.cluster)?;
        self.filter.rollback()?;
        if let [record] = records {
            let (topic, number, offset) = (record.topic(), record.partition(), record.offset());
            return Err(anyhow!(
                "stopped at {topic} partition {number} offset {offset}: {refusal}\n  \
                 nothing was skipped; change that topic's settings, such as max.message.bytes, and start again"
            ));
        }
        self.warnings.warn("refusal", format_args!("a batch goes again in halves, because {refusal}"));
        let (first, second) = records.split_at(records.len() / 2);
        self.relay_or_halve(first)?;
        self.relay_or_halve(second)
    }

    /// Returns the first record that its output would delete on arrival, and how long that output keeps a record.
    fn first_too_old(&self, records: &[Incoming<'_>], verdicts: &[Verdict]) -> Option<(usize, i64)> {
        let lives = Some(&self.session.shorter_lives).filter(|lives| !lives.is_empty())?;
        let now_ms = Timestamp::now().to_millis()?;
        records.iter().zip(verdicts).enumerate().find_map(|(number, (record, verdict))| {
            let life_ms = *lives.get(record.topic()).filter(|_| verdict.passes() || self.session.relay.is_dry_run)?;
            (now_ms.saturating_sub(record.timestamp().to_millis()?) > life_ms).then_some((number, life_ms))
        })
    }

    /// Commits all but the last of `records`, which is too old.
    fn stop_at_old_record(&mut self, records: &[Incoming<'_>], life_ms: i64) -> Result<()> {
        let Some((record, before)) = records.split_last() else { return Ok(()) };
        self.filter.rollback()?;
        if !before.is_empty() {
            self.relay_or_halve(before)?;
        }
        let (topic, number, offset) = (record.topic(), record.partition(), record.offset());
        let output = self.session.relay.route.output.fill(topic);
        bail!(
            "stopped at {topic} partition {number} offset {offset}: a record keeps its timestamp, and the topic \
             {output} would delete this one on arrival, since it has retention.ms={life_ms}\n  \
             nothing was skipped; give {output} the retention.ms of {topic}, or message.timestamp.type=LogAppendTime"
        )
    }

    fn judge(&mut self, records: &[Incoming<'_>]) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::with_capacity(records.len());
        for records in records.chunks(RECORDS_PER_CALL) {
            records::pack(records, &mut self.batch);
            let judged = self.session.relay.schemas.borrow_mut().judge(&mut self.filter, &self.batch);
            verdicts.extend(judged.map_err(|error| self.link.cause_of(error))?);
        }
        for notice in self.filter.take_notices()? {
            self.warnings.warn(&format!("{} {}", notice.kind, notice.subject), notice.message);
        }
        Ok(verdicts)
    }

    fn write(&self, records: &[Incoming<'_>], verdicts: &[Verdict]) -> Result<()> {
        let (relay, writer, mut verdicts) = (self.session.relay, &self.writer, verdicts.iter());
        for run in records::runs(records) {
            let output = relay.route.output.fill(run[0].topic());
            let dropped = relay.route.dropped.as_ref().map(|template| template.fill(run[0].topic()));
            for (record, verdict) in run.iter().zip(&mut verdicts) {
                if verdict.passes() || relay.is_dry_run {
                    writer.send(records::passed(record, &output))?;
                }
                if let Some(topic) = dropped.as_ref().filter(|_| !verdict.passes()) {
                    writer.send(records::dropped(record, verdict, topic))?;
                }
            }
        }
        writer.flush()
    }

    /// A failed commit leaves the mirror ahead of the state topic, so the caller must then drop `self`.
    fn commit(&mut self, records: &[Incoming<'_>]) -> Result<()> {
        let mut moved = BTreeSet::new();
        for last in records::runs(records).filter_map(<[_]>::last) {
            let partition = (last.topic().to_owned(), last.partition());
            self.points.entry(partition.clone()).and_modify(|point| point.move_past(*last));
            moved.insert(partition);
        }
        self.filter.commit(None)?;
        let points = moved.iter().map(|partition| (partition, &self.points[partition]));
        let (topics, state) = (self.session.state_topics.as_ref(), self.link.take_unsent());
        self.writer.commit_with(topics, &state, points, &self.fence).map(|pointers| self.link.place_chunks(pointers))
    }

    fn count(&self, records: &[Incoming<'_>], verdicts: &[Verdict]) {
        let mut verdicts = verdicts.iter();
        self.session.relay.metrics.update(|figures| {
            for run in records::runs(records) {
                let counters = figures.by_topic.entry(run[0].topic().into()).or_default();
                verdicts.by_ref().take(run.len()).for_each(|verdict| counters.count(verdict.reason));
            }
        });
    }

    fn publish(&mut self) -> Result<()> {
        let (stats, lag) = (self.filter.stats()?, self.session.member.lag(&self.points)?);
        let now = Published { at: Instant::now(), replays: stats.counters.replays, rewinds: stats.counters.rewinds };
        let Published { replays, rewinds, .. } = std::mem::replace(&mut self.published, now);
        self.session.relay.metrics.update(|figures| {
            figures.replays += stats.counters.replays.saturating_sub(replays);
            figures.rewinds += stats.counters.rewinds.saturating_sub(rewinds);
            (figures.remembered, figures.lag) = (stats.remembered, lag);
        });
        Ok(())
    }
}

impl Drop for OwnedPartitions<'_> {
    fn drop(&mut self) {
        self.session.relay.metrics.update(|figures| (figures.remembered, figures.lag) = Default::default());
    }
}
