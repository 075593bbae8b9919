//! The transform's filter without WebAssembly, where its window can be small enough for the model's streams to fill.
//!
//! This broker is harsher than the real one: a replay starts at any offset, and is cut into new batches.

use fastrand::Rng;
use floodmark::dedup::Settings;
use floodmark::dedup::unpartitioned::Filter;
use floodmark_simulator::{Delivered, Stream, Topic, Workload};

struct Partition<'a> {
    records: Vec<(usize, &'a Delivered)>,
    next: usize,
    committed: usize,
    furthest: usize,
    /// The numbers of the records written, whatever was not replayed since.
    output: Vec<usize>,
}

impl Partition<'_> {
    fn deliver(&mut self, filter: &mut Filter, most: usize) {
        let batch = &self.records[self.next..self.records.len().min(self.next + most)];
        let (Some((_, first)), Some((_, last))) = (batch.first(), batch.last()) else { return };
        filter.begin_batch(first.offset..=last.offset);
        self.output.extend(batch.iter().filter(|(_, it)| filter.judge(&it.as_record()).passes()).map(|it| it.0));
        self.next += batch.len();
        self.furthest = self.furthest.max(self.next);
    }

    fn go_back(&mut self, random: &mut Rng) {
        self.committed = random.usize(self.committed..=self.next);
        self.next = self.committed;
        let first_lost = self.records.get(self.next).map_or(usize::MAX, |it| it.0);
        self.output.retain(|&number| number < first_lost);
    }
}

/// Sets `is_hidden` if another leader judged some records and left no sign, which puts promise 3 out of reach.
fn run(stream: &Stream, topic: &Topic, random: &mut Rng, is_hidden: &mut bool) -> Vec<usize> {
    let mut settings = Settings::default();
    (settings.window, settings.keys_not_unique) = (random.choice([1, 3, 8, 20, 500]).unwrap(), stream.keys_not_unique);
    let is_told = topic.partitions == 1 && random.bool();
    settings.partitions = is_told.then_some(1);
    let start = || Filter::new(&settings).unwrap();
    let of = |n| Partition {
        records: stream.partition(topic.name, n).collect(),
        next: 0,
        committed: 0,
        furthest: 0,
        output: vec![],
    };
    let (mut partitions, mut filter) = ((0..topic.partitions).map(of).collect::<Vec<_>>(), start());
    let most = random.choice([1, 4, 30]).unwrap();
    while partitions.iter().any(|partition| partition.next < partition.records.len()) {
        let partition = &mut partitions[random.usize(..topic.partitions as usize)];
        partition.deliver(&mut filter, random.usize(1..=most));
        match random.u8(..40) {
            0..4 => partition.go_back(random),
            4 => filter = start(),
            // The leader moves away and back. With several partitions, another's offsets could hide the gap.
            5 if topic.partitions == 1 => {
                let seen = partition.furthest;
                partition.deliver(&mut start(), random.usize(1..10));
                *is_hidden |= partition.next <= seen;
                partition.committed = partition.next;
            }
            _ => {}
        }
    }
    partitions.into_iter().flat_map(|partition| partition.output).collect()
}

fn assert_safe(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let (stream, random) = (Workload::random(seed).stream(), &mut Rng::with_seed(seed));
        let mut is_hidden = false;
        let output: Vec<_> =
            stream.topics.iter().flat_map(|topic| run(&stream, topic, random, &mut is_hidden)).collect();
        let outcome = if is_hidden { stream.check_no_loss(&output) } else { stream.check(&output) };
        assert_eq!(outcome, Ok(()), "seed {seed}");
    }
}

#[test]
fn a_full_window_loses_nothing_and_harms_no_sink() {
    assert_safe(0..10_000);
}

#[test]
#[ignore = "takes minutes"]
fn nor_does_it_under_many_more_seeds() {
    assert_safe(10_000..200_000);
}
