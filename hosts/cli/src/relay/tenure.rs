//! The time for which a relay owns some partitions. Each batch of their records is one transaction.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use floodmark_host::dedup::Verdict;
use floodmark_host::{Batch, Filter};
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Timestamp};

use super::group::Assignment;
use super::mirror::{Mirror, Unsent};
use super::records::{self, Incoming};
use super::session::Session;
use super::setback::Setback;
use super::takeover::{self, Places};
use super::writer::{Refusal, Writer};
use crate::report::{self, Warnings, counted};
use crate::state;

const GAUGE_INTERVAL: Duration = Duration::from_secs(1);

/// Batches of this size stay in the processor's cache while they are judged.
const RECORDS_PER_CALL: usize = 512;

pub struct Tenure<'a> {
    session: &'a Session<'a>,
    fence: ConsumerGroupMetadata,
    writer: Writer,
    places: Places,
    filter: Filter,
    unsent: Unsent,
    batch: Batch,
    warnings: Warnings,
    /// When the metrics last had the filter's figures, and its replays and rewinds then.
    gauged: (Instant, u64, u64),
}

impl<'a> Tenure<'a> {
    /// Returns nothing if the group has no partition for this relay.
    pub fn begin(session: &'a Session<'a>, assignment: Assignment) -> Result<Option<Self>> {
        if assignment.partitions.is_empty() {
            report::say("standing by: other relays have all the partitions");
            return Ok(None);
        }
        let (began, writer) = (Instant::now(), Writer::start(&session.relay.cluster)?);
        let (store, places) = takeover::take_over(session, &writer, &assignment)?;
        let (mirror, unsent) = Mirror::over(store);
        let mut filter = state::open_filter(mirror, session.relay.settings.clone())?;
        for topic in places.keys().map(|(topic, _)| topic).collect::<BTreeSet<_>>() {
            filter.set_partition_count(topic, session.input(topic)?.partitions.try_into()?)?;
        }
        session.member.read_from(&places)?;
        let stats = filter.stats()?;
        report::say(format_args!(
            "relaying {}; restored {} in {:.2} s",
            counted(places.len() as u64, "partition"),
            counted(stats.remembered.into(), "change"),
            began.elapsed().as_secs_f64()
        ));
        let gauged = (began, stats.counters.replays, stats.counters.rewinds);
        let (batch, warnings) = Default::default();
        Ok(Some(Self { session, fence: assignment.fence, writer, places, filter, unsent, batch, warnings, gauged }))
    }

    pub fn relay(&mut self, records: &[BorrowedMessage<'_>]) -> Result<()> {
        let records = self.without_witnesses(&Vec::from_iter(records))?;
        if !records.is_empty() {
            self.relay_or_halve(&records)?;
        }
        if !records.is_empty() || self.gauged.0.elapsed() >= GAUGE_INTERVAL { self.gauge() } else { Ok(()) }
    }

    fn without_witnesses<'r>(&self, records: &[Incoming<'r>]) -> Result<Vec<Incoming<'r>>> {
        let mut fresh = Vec::with_capacity(records.len());
        for run in records::runs(records) {
            let partition = (run[0].topic().to_owned(), run[0].partition());
            let (topic, number) = &partition;
            let Some(place) = self.places.get(&partition) else {
                bail!(Setback(format!("a record came from {topic} partition {number}, which is another relay's")));
            };
            let run = &run[usize::from(place.is_just_past(run[0]))..];
            if let Some(record) = run.iter().find(|record| record.offset() < place.next) {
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
            verdicts.extend(self.session.relay.schemas.borrow_mut().judge(&mut self.filter, &self.batch)?);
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

    /// The mirror is ahead of the topic if this fails, so no failure here may leave the tenure standing.
    fn commit(&mut self, records: &[Incoming<'_>]) -> Result<()> {
        let mut moved = BTreeSet::new();
        for last in records::runs(records).filter_map(<[_]>::last) {
            let partition = (last.topic().to_owned(), last.partition());
            self.places.entry(partition.clone()).and_modify(|place| place.move_past(*last));
            moved.insert(partition);
        }
        self.filter.commit(None)?;
        let places = moved.iter().map(|partition| (partition, &self.places[partition]));
        self.writer.commit_with(self.session.state_topic.as_ref(), &self.unsent.take(), places, &self.fence)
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

    fn gauge(&mut self) -> Result<()> {
        let (stats, lag) = (self.filter.stats()?, self.session.member.lag(&self.places)?);
        let now = (Instant::now(), stats.counters.replays, stats.counters.rewinds);
        let (_, replays, rewinds) = std::mem::replace(&mut self.gauged, now);
        self.session.relay.metrics.update(|figures| {
            figures.replays += stats.counters.replays.saturating_sub(replays);
            figures.rewinds += stats.counters.rewinds.saturating_sub(rewinds);
            (figures.remembered, figures.lag) = (stats.remembered, lag);
        });
        Ok(())
    }
}

impl Drop for Tenure<'_> {
    fn drop(&mut self) {
        self.session.relay.metrics.update(|figures| (figures.remembered, figures.lag) = Default::default());
    }
}
