//! What an SPU does with a module: for a consumer, and as a topic's deduplication filter.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use fastrand::Rng;
use fluvio_smartmodule::dataplane::smartmodule::SmartModuleInput;
use fluvio_smartmodule::{Record, SMARTMODULE_TIMESTAMPS_VERSION};

const MAX_BATCH_RECORDS: usize = 30;

/// One instance.
pub trait Module {
    fn look_back(&mut self, stored: &[Record]) -> Result<()>;

    /// Returns the records that pass.
    fn filter(&mut self, batch: SmartModuleInput) -> Result<Vec<Record>>;
}

/// One partition of a stream, without the headers that Fluvio has no place for.
#[derive(Default)]
pub struct Partition<'a> {
    pub topic: &'a str,
    pub records: Vec<Record>,
    /// Each record's place in the stream.
    pub numbers: Vec<usize>,
}

/// After each batch, a fault strikes with these chances.
#[derive(Debug, Clone, Copy, Default)]
pub struct Faults {
    /// The batch's output is too large, and is thrown away and filtered again.
    pub refilter: f32,
    /// The instance is replaced. A consumer goes back to an offset that it had saved.
    pub restart: f32,
}

/// The numbers of the records that came out.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Passed {
    /// Those that were not read again after a restart.
    pub committed: Vec<usize>,
    /// All that the consumer was given, in order.
    pub visible: Vec<usize>,
}

impl<'a> Partition<'a> {
    pub fn all_of(stream: impl IntoIterator<Item = floodmark::record::Record<'a>>) -> Vec<Self> {
        let mut partitions = BTreeMap::<_, Self>::new();
        for (number, record) in stream.into_iter().enumerate() {
            let partition = partitions.entry((record.topic, record.partition)).or_default();
            let key = Some(record.key).filter(|key| !key.is_empty()).map(|key| key.to_vec().into());
            partition.records.push(Record { key, ..Record::new(record.value.to_vec()) });
            partition.numbers.push(number);
            partition.topic = record.topic;
        }
        partitions.into_values().collect()
    }

    fn batches(&self, rng: &mut Rng) -> Vec<Range<usize>> {
        let (mut batches, mut start) = (Vec::new(), 0);
        while start < self.records.len() {
            let end = self.records.len().min(start + rng.usize(1..=MAX_BATCH_RECORDS));
            batches.push(std::mem::replace(&mut start, end)..end);
        }
        batches
    }

    /// Returns the offsets of the records in `range` that pass, when the module is told that it starts at `base`.
    fn filter(&self, module: &mut impl Module, range: &Range<usize>, base: usize) -> Result<Vec<usize>> {
        let checked = |written: &Record| {
            let offset = range.start + written.preamble.offset_delta() as usize;
            let read = &self.records[offset];
            ensure!((read.key(), read.value()) == (written.key(), written.value()), "offset {offset} was rewritten");
            Ok(offset)
        };
        module.filter(batch(base, &self.records[range.clone()])?)?.iter().map(checked).collect()
    }
}

/// Encodes records as a batch at `base_offset`.
pub fn batch(base_offset: usize, records: &[Record]) -> Result<SmartModuleInput> {
    let mut records = records.to_vec();
    (0..).zip(&mut records).for_each(|(delta, record)| record.preamble.set_offset_delta(delta));
    let mut batch = SmartModuleInput::try_from_records(records, SMARTMODULE_TIMESTAMPS_VERSION)?;
    batch.set_base_offset(base_offset as i64);
    Ok(batch)
}

/// Reads a partition to its end, and adds to `passed`.
pub fn consume<M: Module>(
    partition: &Partition,
    mut start: impl FnMut() -> Result<M>,
    faults: Faults,
    rng: &mut Rng,
    passed: &mut Passed,
) -> Result<()> {
    let batches = partition.batches(rng);
    let (mut committed, mut resume_at) = (Vec::new(), 0);
    'stream: loop {
        let mut module = start()?;
        module.look_back(&partition.records[partition.records.len().saturating_sub(100)..])?;
        // The SPU filters whole batches, and the client skips what lies before its offset.
        for range in &batches[batches.partition_point(|range| range.end <= resume_at)..] {
            while rng.f32() < faults.refilter {
                partition.filter(&mut module, range, range.start)?;
            }
            let mut offsets = partition.filter(&mut module, range, range.start)?;
            offsets.retain(|&offset| offset >= resume_at);
            passed.visible.extend(offsets.iter().map(|&offset| partition.numbers[offset]));
            committed.extend(offsets);
            if rng.f32() < faults.restart {
                resume_at = resume_at.max(range.end.saturating_sub(rng.usize(..2 * MAX_BATCH_RECORDS)));
                committed.retain(|&offset| offset < resume_at);
                continue 'stream;
            }
        }
        passed.committed.extend(committed.iter().map(|&offset| partition.numbers[offset]));
        return Ok(());
    }
}

/// Writes a partition through the topic's filter, and returns the numbers of the records stored.
///
/// After each batch, a new leader may look back on the last `count` of them. `restart` gives the chance of that, from
/// the number of the batch's last record.
pub fn produce<M: Module>(
    partition: &Partition,
    mut start: impl FnMut() -> Result<M>,
    count: usize,
    restart: impl Fn(usize) -> f32,
    rng: &mut Rng,
) -> Result<Vec<usize>> {
    let (mut module, mut stored) = (start()?, Vec::new());
    for range in partition.batches(rng) {
        stored.extend(partition.filter(&mut module, &range, 0)?);
        if rng.f32() < restart(partition.numbers[range.end - 1]) {
            let last = &stored[stored.len().saturating_sub(count)..];
            module = start()?;
            module.look_back(&last.iter().map(|&offset| partition.records[offset].clone()).collect::<Vec<_>>())?;
        }
    }
    Ok(stored.into_iter().map(|offset| partition.numbers[offset]).collect())
}
