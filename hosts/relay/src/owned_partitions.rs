//! The partitions that a relay owns until the next rebalance. One that cannot be written pauses, and the rest go on.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::{Result, bail};
use floodmark_common::report::{self, counted};
use floodmark_host::Batch;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset};

use crate::gauges::Gauges;
use crate::group::{self, Assignment};
use crate::kafka::offsets::{self, Partition};
use crate::kafka::setback::{self, Setback};
use crate::kafka::writer::{Fence, Refusal, Writer};
use crate::pauses::Pauses;
use crate::records::{self, Incoming};
use crate::resume_point::OutputPlace;
use crate::session::Session;
use crate::takeover::{self, Holding};
use crate::topics::Topics;
use crate::transaction::Transaction;

pub struct OwnedPartitions<'a> {
    session: &'a Session<'a>,
    fence: Fence,
    writer: Writer,
    holding: Holding,
    batch: Batch,
    pauses: Pauses,
    /// Those that the consumer is fetching.
    reading: BTreeSet<Partition>,
    gauges: Gauges,
}

impl<'a> OwnedPartitions<'a> {
    pub fn begin(
        session: &'a Session<'a>,
        topics: &Topics,
        assignment: Assignment,
        former: Option<Holding>,
    ) -> Result<Self> {
        let (began, writer) = (Instant::now(), session.state_topics.writer(&session.relay.cluster)?);
        let mut holding = takeover::take_over(session, topics, &writer, &assignment, former)?;
        for topic in BTreeSet::from_iter(assignment.partitions.iter().map(|(topic, _)| topic)) {
            holding.filter.set_partition_count(topic, topics.inputs[topic].partitions.try_into()?)?;
        }
        let (gauges, remembered) = (Gauges::begin(session, &mut holding)?, holding.filter.stats()?.remembered);
        let (fence, (batch, pauses, reading)) = (assignment.fence, Default::default());
        let mut owned = Self { session, fence, writer, holding, batch, pauses, reading, gauges };
        owned.follow(topics, assignment.partitions)?;
        let (partitions, kept) = (owned.holding.points.len(), owned.holding.kept);
        let state = match kept {
            0 => format!("restored {}", counted(remembered.into(), "change")),
            _ => format!("kept the state of {kept}, and took over {}", partitions - kept),
        };
        let (partitions, seconds) = (counted(partitions as u64, "partition"), began.elapsed().as_secs_f64());
        report::say(format_args!("relaying {partitions}; {state} in {seconds:.2} s"));
        Ok(owned)
    }

    pub fn into_holding(self) -> Holding {
        self.holding
    }

    pub fn has_pauses(&self) -> bool {
        !self.pauses.is_empty()
    }

    /// Says whether each partition that is not paused has reached the end that it had at the takeover.
    pub fn has_reached_end(&self) -> bool {
        self.gauges.have_reached_first_ends(&self.reading)
    }

    /// Takes note of a new survey of the topics, and tries the pauses again that are due.
    pub fn resurvey(&mut self, topics: &Topics) -> Result<()> {
        self.pauses.begin_trials();
        self.follow(topics, BTreeSet::new())
    }

    /// Notes where each output stands that is new to its partition, and commits that with the `unnoted` points.
    fn follow(&mut self, topics: &Topics, mut unnoted: BTreeSet<Partition>) -> Result<()> {
        let (relay, mut unplaced) = (self.session.relay, Vec::new());
        for (partition, point) in self.holding.points.iter_mut().filter(|it| !topics.outputs.hold_up(it.0)) {
            let topic = relay.route.output.fill(&partition.0);
            let topic_id = &topics.outputs.topics[&topic].id;
            if point.progress.output.as_ref().is_none_or(|place| (&place.topic, &place.topic_id) != (&topic, topic_id))
            {
                unnoted.insert(partition.clone());
                unplaced.push(((topic, partition.1), topic_id, point));
            }
        }
        let ends = relay.cluster.offsets(&unplaced.iter().map(|it| it.0.clone()).collect(), Offset::End)?;
        for (output, topic_id, point) in unplaced {
            point.progress.output =
                Some(OutputPlace { next: ends[&output], topic: output.0, topic_id: topic_id.clone() });
        }
        if !unnoted.is_empty() {
            self.writer.begin()?;
            let notes = offsets::noted_list(unnoted.iter().map(|it| (it, self.holding.points[it].noted())))?;
            self.writer.commit_with(notes, &self.fence)?;
        }
        self.read_what_is_not_paused(topics)?;
        let paused = self.holding.points.keys().filter(|it| !self.reading.contains(it)).cloned().collect();
        self.gauges.note_ends(relay.cluster.offsets(&paused, Offset::End)?);
        self.publish(topics)
    }

    fn read_what_is_not_paused(&mut self, topics: &Topics) -> Result<()> {
        let is_read = |it: &Partition| !topics.outputs.hold_up(it) && !self.pauses.is_waiting(it);
        let read = self.holding.points.iter().filter(|(partition, _)| is_read(partition));
        if !read.clone().map(|(partition, _)| partition).eq(&self.reading) {
            self.reading = read.clone().map(|(partition, _)| partition.clone()).collect();
            self.session.member.read_from(read)?;
        }
        Ok(())
    }

    pub fn relay(&mut self, records: &[BorrowedMessage<'_>], topics: &Topics) -> Result<()> {
        let mut records = self.unrelayed(&Vec::from_iter(records))?;
        let had_pauses = self.has_pauses();
        if had_pauses {
            self.try_paused(&mut records, topics)?;
        }
        self.relay_or_pause(&records, topics)?;
        if had_pauses || self.has_pauses() {
            self.read_what_is_not_paused(topics)?;
        }
        if self.gauges.are_due() { self.publish(topics) } else { Ok(()) }
    }

    /// Leaves out each record that was read again only to check that its log is the same.
    fn unrelayed<'r>(&self, records: &[Incoming<'r>]) -> Result<Vec<Incoming<'r>>> {
        let mut fresh = Vec::with_capacity(records.len());
        for run in records::runs(records) {
            let partition = records::partition_of(run[0]);
            let (topic, number) = &partition;
            let Some(point) = self.holding.points.get(&partition).filter(|_| self.reading.contains(&partition)) else {
                bail!(Setback(format!(
                    "a record came from {topic} partition {number}, which this relay does not read"
                )));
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

    /// The record at which a partition paused goes alone, so that it cannot spoil the others' batch again.
    fn try_paused(&mut self, records: &mut Vec<Incoming<'_>>, topics: &Topics) -> Result<()> {
        let mut tried = BTreeSet::new();
        let is_on_trial = |record: &mut Incoming<'_>| {
            let partition = records::partition_of(record);
            self.pauses.cause(&partition).is_some() && tried.insert(partition)
        };
        for record in Vec::from_iter(records.extract_if(.., is_on_trial)) {
            self.relay_or_pause(&[record], topics)?;
            let partition = records::partition_of(record);
            if !self.pauses.is_waiting(&partition) {
                self.pauses.end(&partition);
            }
        }
        Ok(())
    }

    /// A broker refuses whole batches. Halving finds the record at fault, and commits all that came before it.
    fn relay_or_pause(&mut self, records: &[Incoming<'_>], topics: &Topics) -> Result<()> {
        let runs = records::runs(records).filter(|run| !self.pauses.is_waiting(&records::partition_of(run[0])));
        let (records, relay) = (Vec::from_iter(runs.flatten().copied()), self.session.relay);
        if records.is_empty() {
            return Ok(());
        }
        let mut transaction = Transaction::judge(self.session, &mut self.holding, &records, &mut self.batch)?;
        let too_old = transaction.too_old(&topics.outputs.shorter_lives_ms);
        if !too_old.is_empty() {
            return self.pause_at_old_records(&records, &too_old, topics);
        }
        let (began, bytes) = (Instant::now(), records.iter().copied().map(group::weight_bytes).sum());
        let outcome = self.write_and_commit(&mut transaction);
        relay.pace.set(relay.pace.get().after(bytes, began.elapsed(), matches!(outcome, Ok(None))));
        let Some(refusal) = outcome? else {
            transaction.count();
            records::runs(&records).for_each(|run| self.gauges.note_reached(run[run.len() - 1]));
            return Ok(());
        };
        // A producer that was refused has a gap in its sequence numbers, so its next transaction would fail too.
        self.writer = self.session.state_topics.writer(&relay.cluster)?;
        self.holding.filter.rollback()?;
        if let [record] = records[..] {
            self.pause(record, "refused", &refusal);
            return Ok(());
        }
        relay.warnings.borrow_mut().warn("refusal", format_args!("a batch goes again in halves, because {refusal}"));
        let (first, second) = records.split_at(records.len() / 2);
        self.relay_or_pause(first, topics)?;
        self.relay_or_pause(second, topics)
    }

    /// Returns why, if an output does not take the records.
    fn write_and_commit(&mut self, transaction: &mut Transaction<'_>) -> Result<Option<String>> {
        self.writer.begin()?;
        #[cfg(feature = "broken-on-purpose")]
        transaction
            .commit(&mut self.holding, &self.writer, &self.fence, Vec::new())
            .and_then(|()| self.writer.begin())?;
        match transaction.write(&self.writer) {
            Ok(landings) => transaction.commit(&mut self.holding, &self.writer, &self.fence, landings).map(|()| None),
            Err(error) if error.is::<Refusal>() => {
                Ok(Some(format!("{error}\n  change that topic's settings, such as max.message.bytes")))
            }
            Err(error) if setback::is_denial(&error) => Ok(Some(setback::with_cure(error).to_string())),
            Err(error) => Err(error),
        }
    }

    fn pause_at_old_records(
        &mut self,
        records: &[Incoming<'_>],
        too_old: &BTreeMap<Partition, (Incoming<'_>, i64)>,
        topics: &Topics,
    ) -> Result<()> {
        self.holding.filter.rollback()?;
        let is_before = |record: &Incoming<'_>| {
            too_old.get(&records::partition_of(record)).is_none_or(|(old, _)| record.offset() < old.offset())
        };
        self.relay_or_pause(&Vec::from_iter(records.iter().copied().filter(is_before)), topics)?;
        for (partition @ (topic, _), (record, life_ms)) in too_old {
            let output = self.session.relay.route.output.fill(topic);
            let why = format!(
                "a record keeps its timestamp, and the topic {output} would delete this one on arrival, since it has \
                 retention.ms={life_ms}\n  give {output} the retention.ms of {topic}, or message.timestamp.type=LogAppendTime"
            );
            if !self.pauses.is_waiting(partition) {
                self.pause(record, "too-old", &why);
            }
        }
        Ok(())
    }

    fn pause(&mut self, record: Incoming<'_>, cause: &'static str, why: &str) {
        self.gauges.note_reached(record);
        self.pauses.begin(records::partition_of(record), record.offset(), cause, why);
    }

    pub fn publish(&mut self, topics: &Topics) -> Result<()> {
        let cause = |it: &Partition| topics.outputs.hold_up(it).then_some("no-output").or(self.pauses.cause(it));
        let paused = self.holding.points.keys().filter_map(|it| Some((it.clone(), cause(it)?))).collect();
        self.gauges.publish(self.session, &mut self.holding, paused, topics.seen_at_ms)
    }
}
