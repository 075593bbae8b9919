//! The broker's bookkeeping for one partition: how far it has read, and how far each output topic has committed.

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::{Record, Settings, Written};

const BATCH_HEADER_BYTES: usize = 61;

/// A record's length, attributes, time and offset.
const RECORD_FRAMING_BYTES: usize = 6;

/// One partition of one output topic, as a run left it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OutputPartition(Vec<(Written, Fate)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Committed,
    /// It reached the topic before a fault, but its progress did not.
    Stranded,
}

impl OutputPartition {
    /// What the broker is sure to have written, in order. Each input record's output is here from exactly one
    /// delivery. Look for losses in this.
    pub fn committed(&self) -> impl Iterator<Item = &Written> {
        self.0.iter().filter(|(_, fate)| *fate == Fate::Committed).map(|(written, _)| written)
    }

    /// What a consumer reads: the committed output, and the uncommitted output that happened to be written before
    /// a fault. Look for harm to a sink in this too.
    pub fn visible(&self) -> impl Iterator<Item = &Written> {
        self.0.iter().map(|(written, _)| written)
    }
}

/// Writes one output topic. Each commits its own progress.
#[derive(Clone, Default)]
struct Producer {
    log: OutputPartition,
    committed_batches: usize,
    /// The output of each batch after the committed ones.
    pending: Vec<Vec<Written>>,
}

impl Producer {
    fn commit(&mut self, batches: usize) {
        self.log.0.extend(self.pending.drain(..batches).flatten().map(|written| (written, Fate::Committed)));
        self.committed_batches += batches;
    }

    fn abandon(&mut self, rng: &mut Rng) {
        let in_time = rng.usize(..=self.pending.iter().map(Vec::len).sum::<usize>());
        self.log.0.extend(self.pending.drain(..).flatten().take(in_time).map(|written| (written, Fate::Stranded)));
    }
}

pub(super) struct Processor<'a> {
    /// Batches are stored as they were produced, so a replay brings the same ones.
    batches: Vec<&'a [Record]>,
    next: usize,
    producers: Vec<Producer>,
}

impl<'a> Processor<'a> {
    pub fn new(mut records: &'a [Record], max_batch_records: usize, output_topics: usize, rng: &mut Rng) -> Self {
        let mut batches = Vec::new();
        while !records.is_empty() {
            batches.extend(records.split_off(..rng.usize(1..=max_batch_records).min(records.len())));
        }
        Self { batches, next: 0, producers: vec![Producer::default(); output_topics] }
    }

    pub fn batches_left(&self) -> usize {
        self.batches.len() - self.next
    }

    pub fn next_batch(&self) -> &'a [Record] {
        self.batches[self.next]
    }

    /// Takes what the module wrote for [`Self::next_batch`], and moves on.
    ///
    /// Only here, after the module's calls have succeeded, does a topic refuse what is too large.
    pub fn advance(&mut self, written: &[Written], settings: &Settings) -> Result<()> {
        for (topic, producer) in self.producers.iter_mut().enumerate() {
            let own = written.iter().filter(|record| record.topic == topic);
            let sizes = own.map(|record| record.payload.as_bytes().len() + RECORD_FRAMING_BYTES);
            let bytes =
                BATCH_HEADER_BYTES + if settings.splits_batches { sizes.max().unwrap_or(0) } else { sizes.sum() };
            ensure!(
                bytes <= settings.max_batch_bytes,
                "{} refuses a batch of {bytes} bytes",
                settings.output_topics[topic]
            );
            // A replay starts where the slowest topic stands. The others discard what they have committed already.
            if self.next >= producer.committed_batches {
                producer.pending.push(written.iter().filter(|record| record.topic == topic).cloned().collect());
            }
        }
        self.next += 1;
        Ok(())
    }

    /// Commits some of each topic's progress: a commit covers only what has been written by then.
    pub fn commit_some(&mut self, rng: &mut Rng) {
        for producer in &mut self.producers {
            producer.commit(rng.usize(..=producer.pending.len()));
        }
    }

    /// Goes back to the committed offset. Some of the output since then was written, and the rest never is.
    pub fn rewind(&mut self, rng: &mut Rng) {
        for producer in &mut self.producers {
            producer.abandon(rng);
            self.next = self.next.min(producer.committed_batches);
        }
    }

    /// Commits the rest, and gives this partition of each output topic.
    pub fn finish(self) -> impl Iterator<Item = OutputPartition> {
        self.producers.into_iter().map(|mut producer| {
            producer.commit(producer.pending.len());
            producer.log
        })
    }
}
