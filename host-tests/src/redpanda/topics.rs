//! Turns streams into what the broker delivers, and runs one of several topics with a deploy for each.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::{Payload, Record, Schedule, Settings, Transform, Written, load, run};

/// A stream, dealt out to its topics and partitions. A record's *number* is its place in the stream.
pub struct Topics(BTreeMap<String, Topic>);

#[derive(Default)]
struct Topic {
    partitions: Vec<Vec<Record>>,
    numbers: Vec<Vec<usize>>,
}

/// The numbers of the records that came out.
#[derive(Debug, Default)]
pub struct Passed {
    /// Those that the broker is sure to have written, in the stream's order.
    pub committed: Vec<usize>,
    /// What a consumer reads, a partition at a time. It can hold a record more than once.
    pub visible: Vec<usize>,
}

impl Topics {
    /// Each partition's offsets count on from that of its first record.
    pub fn of<'a>(stream: impl IntoIterator<Item = floodmark::record::Record<'a>>) -> Self {
        let mut topics = BTreeMap::<String, Topic>::new();
        for (number, record) in stream.into_iter().enumerate() {
            let (topic, partition) =
                (topics.entry(record.topic.into()).or_default(), record.partition.unwrap_or(0) as usize);
            topic.partitions.resize(topic.partitions.len().max(partition + 1), Vec::new());
            topic.numbers.resize(topic.partitions.len(), Vec::new());
            let offset = topic.partitions[partition].last().map_or(record.offset.unwrap_or(0), |last| last.offset + 1);
            let headers: Vec<_> = record.headers.iter().map(|(name, value)| (name, Some(value))).collect();
            let [key, value] = [record.key, record.value].map(|part| Some(part).filter(|part| !part.is_empty()));
            let (payload, timestamp_ms) = (Payload::new(key, value, &headers), record.timestamp_ms.unwrap_or(-1));
            topic.partitions[partition].push(Record { offset, timestamp_ms, payload });
            topic.numbers[partition].push(number);
        }
        Self(topics)
    }

    /// Deploys with the settings that `settings_for` gives for a topic's name and its number of partitions.
    ///
    /// # Errors
    ///
    /// If a run fails, or a record comes out changed.
    pub fn run(
        &self,
        transform: &Transform,
        settings_for: impl Fn(&str, usize) -> Settings,
        schedule: &Schedule,
    ) -> Result<Passed> {
        let mut passed = Passed::default();
        for (name, Topic { partitions, numbers }) in &self.0 {
            let outcome = run(transform, &settings_for(name, partitions.len()), partitions, schedule)?;
            for ((input, numbers), output) in partitions.iter().zip(numbers).zip(&outcome.outputs[0]) {
                let place = |written: &Written| (written.input_offset - input[0].offset) as usize;
                ensure!(output.visible().all(|it| it.payload == input[place(it)].payload), "{name} was rewritten");
                passed.committed.extend(output.committed().map(|written| numbers[place(written)]));
                passed.visible.extend(output.visible().map(|written| numbers[place(written)]));
            }
        }
        passed.committed.sort_unstable();
        Ok(passed)
    }
}

/// Returns the first `records` of the steady stream, in batches of 100.
pub fn steady_batches(records: u64) -> impl Iterator<Item = Vec<Record>> {
    let record = |offset| {
        let (key, value, _) = load::steady(offset);
        let payload = Payload::new(Some(key.as_bytes()), Some(value.as_bytes()), &[]);
        Record { offset: offset as i64, timestamp_ms: offset as i64, payload }
    };
    (0..records).step_by(100).map(move |first| (first..records.min(first + 100)).map(record).collect())
}
