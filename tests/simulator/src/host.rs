//! Drives a subject through a stream, and recovers from faults as each kind of host does.

use fastrand::Rng;
use floodmark::dedup::{self, PartitionStatus, Settings, Strategy};
use floodmark::record::Record;
use floodmark::store::MemoryStore;

use crate::{Delivered, Disk, Failure, Open, Promise, Recovery, Scenario, Stream, Subject, Violation};

/// How a host ties its output to the filter's state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Host {
    /// It commits a bookmark atomically, and after a fault cuts its output back to that.
    Transactional,
    /// The same with the relay's settings, under which no partition's drops rest on another.
    Relay,
    /// As `Transactional`, on a store whose writes can tear.
    Bookmarked,
    /// It commits after its output, to a store whose writes can tear, and resumes from each partition's last offset.
    AtLeastOnce,
    /// The same, but it reads every partition from its start again, as `kcat` does.
    Rereading,
    /// It commits before its output, and the broker delivers again from the last offsets that it was sure of.
    Replayed,
    /// The same without a store, and it names no partition. It runs a filter of its own, and not the subject.
    Redpanda,
}

impl Host {
    /// Says whether it writes each record once, whatever fails.
    pub(crate) fn is_atomic(self) -> bool {
        matches!(self, Self::Transactional | Self::Relay)
    }
}

/// What a host did.
#[derive(Debug, Clone, Default)]
pub struct Run {
    /// The numbers of the records that it wrote, in order.
    pub output: Vec<usize>,
    /// The number of parts in each step that it took.
    pub steps: Vec<usize>,
    /// The faults that struck.
    pub recoveries: Vec<Recovery>,
    /// An old copy may have been written that the filter cannot know of. It took over again, with no gap in its offsets
    /// to show that another had written meanwhile. Or it wrote a copy from just past its window, crashed before the
    /// commit, and then had the room to know it.
    pub has_unseen_output: bool,
    /// For [`Host::Redpanda`], whether each record was the first of a batch.
    pub batch_starts: Vec<bool>,
}

struct Driver<'a> {
    host: Host,
    stream: &'a Stream,
    settings: Settings,
    disk: Disk,
    /// The state of the filter that is not in charge.
    other_state: MemoryStore,
    /// The length of the output when it handed over.
    handed_over_at: usize,
    subject: Option<Box<dyn Subject>>,
    /// The records still to be judged, the next one last.
    unread: Vec<usize>,
    /// How many records the broker knows to be done with.
    acknowledged: usize,
    /// How many are done with.
    written: usize,
    /// The length of the output at the last commit.
    committed: usize,
    /// The records that were written and not committed, by a host that cannot take them back.
    uncommitted: Vec<usize>,
    /// Entries were leaving the window when some of those were judged.
    was_cramped: bool,
    run: Run,
}

pub fn run(scenario: &Scenario, stream: &Stream, open: Open<'_>) -> Result<Run, Violation> {
    let mut random = Rng::with_seed(scenario.workload.seed);
    let mut driver = Driver {
        host: scenario.host,
        stream,
        settings: scenario.settings(stream),
        disk: Disk::new(scenario.host.is_atomic(), scenario.faults.clone()),
        other_state: MemoryStore::default(),
        handed_over_at: 0,
        subject: None,
        unread: (0..stream.records.len()).rev().collect(),
        acknowledged: 0,
        written: 0,
        committed: 0,
        uncommitted: Vec::new(),
        was_cramped: false,
        run: Run::default(),
    };
    while !driver.unread.is_empty() {
        let outcome = driver.batch(open, random.usize(1..=scenario.longest_batch), random.u8(..3) == 0);
        let pending = driver.disk.state().pending.take();
        match (outcome, pending) {
            (Ok(()), None) => Ok(()),
            (Err(_), Some(recovery)) => driver.recover(recovery),
            (Ok(()), Some(_)) => Err("it hid a failure of the store".into()),
            (Err(failure), None) => Err(failure),
        }
        .or_else(|failure| Promise::NoError.broken(failure.to_string()))?;
    }
    driver.run.steps = std::mem::take(&mut driver.disk.state().steps);
    Ok(driver.run)
}

impl Driver<'_> {
    fn batch(&mut self, open: Open<'_>, length: usize, acknowledges: bool) -> Result<(), Failure> {
        let topics = if self.stream.tells_partitions { &self.stream.topics[..] } else { &[] };
        let subject = match &mut self.subject {
            Some(subject) => subject,
            None => self.subject.insert(open(self.disk.clone(), &self.settings, topics)?),
        };
        let start_of = |number: Option<&usize>| number.map(|&number| self.stream.records[number].truth.start);
        let start = start_of(self.unread.last());
        let numbers: Vec<_> =
            std::iter::from_fn(|| self.unread.pop_if(|it| start_of(Some(it)) == start)).take(length).collect();
        let shown = |&number: &usize| {
            let record = self.stream.records[number].as_record();
            Record { offset: record.offset.filter(|_| self.stream.shows_offsets), ..record }
        };
        let records: Vec<_> = numbers.iter().map(shown).collect();
        let verdicts = subject.judge(&records)?;
        let passed: Vec<_> = numbers.iter().zip(verdicts).filter_map(|(&it, passes)| passes.then_some(it)).collect();

        let is_taken_back = |number: &usize| self.uncommitted.contains(number) && !passed.contains(number);
        self.run.has_unseen_output |= self.was_cramped && numbers.iter().any(is_taken_back);
        let read = self.stream.records.len() - self.unread.len();
        let bookmark = [read, self.run.output.len() + passed.len()].map(usize::to_le_bytes);
        if self.host == Host::Replayed {
            subject.commit(None)?;
        }
        let (written, outcome) = self.disk.state().step(passed.len());
        self.run.output.extend(&passed[..written]);
        outcome?;
        if self.host != Host::Replayed {
            subject.commit(
                Some(bookmark.as_flattened()).filter(|_| !matches!(self.host, Host::AtLeastOnce | Host::Rereading)),
            )?;
        }
        (self.written, self.committed) = (read, self.run.output.len());
        if acknowledges {
            self.acknowledged = read;
        }
        // The filter starts again with its consumer.
        if start_of(self.unread.last()) != start {
            self.subject = None;
        }
        Ok(())
    }

    fn recover(&mut self, recovery: Recovery) -> Result<(), Failure> {
        self.run.recoveries.push(recovery);
        match (recovery, &mut self.subject) {
            (Recovery::Rollback, Some(subject)) => subject.rollback()?,
            _ => self.subject = None,
        }
        if matches!(self.host, Host::AtLeastOnce | Host::Rereading) {
            self.uncommitted.extend(&self.run.output[self.committed..]);
            self.was_cramped |=
                self.settings.strategy == Strategy::Window && self.run.output.len() > self.settings.window as usize;
        }
        let (pairs, records) = (&mut self.disk.state().pairs, &self.stream.records);
        match (recovery, self.host) {
            (Recovery::Resize(window), _) => self.settings.window = window,
            (Recovery::ResizeHistory(history), _) => self.settings.history = Some(history),
            (Recovery::GoFull, _) if self.settings.strategy == Strategy::Window => {
                self.settings.strategy = Strategy::Full;
            }
            (Recovery::Amnesia, Host::Replayed) => *pairs = MemoryStore::default(),
            (Recovery::Handover, Host::Replayed) => {
                self.acknowledged = self.written;
                std::mem::swap(pairs, &mut self.other_state);
                let partitions = dedup::status(pairs, &self.settings.stream)?;
                let leaves_no_gap = |&number: &usize| {
                    let mut done =
                        records[..self.acknowledged].iter().filter(|it| it.truth.lane == records[number].truth.lane);
                    last_offset(&partitions, &records[number]).is_some_and(|last| done.all(|it| it.offset <= last))
                };
                let since = std::mem::replace(&mut self.handed_over_at, self.run.output.len());
                self.run.has_unseen_output |= self.run.output[since..].iter().any(leaves_no_gap);
            }
            _ => {}
        }

        self.unread = match self.host {
            Host::Transactional | Host::Relay | Host::Bookmarked => {
                let bookmark = dedup::bookmark(pairs, &self.settings.stream)?.unwrap_or_default();
                let word = |number: usize| bookmark.as_chunks().0.get(number).map_or(0, |&it| usize::from_le_bytes(it));
                self.run.output.truncate(word(1));
                (word(0)..records.len()).rev().collect()
            }
            Host::AtLeastOnce => {
                let partitions = dedup::status(pairs, &self.settings.stream)?;
                let is_unread = |record: &Delivered| last_offset(&partitions, record) < Some(record.offset);
                (0..records.len()).rev().filter(|&number| is_unread(&records[number])).collect()
            }
            Host::Rereading => (0..records.len()).rev().collect(),
            Host::Replayed | Host::Redpanda => (self.acknowledged..records.len()).rev().collect(),
        };
        self.written = self.acknowledged;
        Ok(())
    }
}

/// Returns the last offset that was committed in a record's partition.
fn last_offset(partitions: &[PartitionStatus], record: &Delivered) -> Option<i64> {
    partitions.iter().find(|it| it.topic == record.topic.name && it.partition == Some(record.partition))?.last_offset
}
