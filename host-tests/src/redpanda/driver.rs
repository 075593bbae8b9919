//! Runs partitions through one VM, under a seeded schedule of batches, commits and faults.

use std::iter;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::processor::Processor;
use super::{LogLine, OutputPartition, Record, Settings, Transform, Usage, Vm};

/// On average, a partition's progress is committed after this many of its batches.
const BATCHES_PER_COMMIT: usize = 4;

/// What the broker does during a run. The same schedule and input give the same run.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Decides the batches, their order, the commits, and where each fault strikes.
    pub seed: u64,
    /// A batch holds from one to this many records.
    pub max_batch_records: usize,
    /// How often a partition goes back to its committed offset while the VM lives on.
    pub replays: usize,
    /// How often the VM is replaced by an empty one.
    pub restarts: usize,
}

impl Schedule {
    /// Interleaved batches of up to 16 records, and no fault.
    pub fn calm(seed: u64) -> Self {
        Self { seed, max_batch_records: 16, replays: 0, restarts: 0 }
    }
}

/// What a run left behind.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Indexed by output topic, then by the input's partition.
    pub outputs: Vec<Vec<OutputPartition>>,
    /// The logs of every VM, in order.
    pub logs: Vec<LogLine>,
    /// The cost of every VM together.
    pub usage: Usage,
    /// How many records the module was given, replayed ones included.
    pub deliveries: usize,
}

impl Outcome {
    fn retire(&mut self, vm: Vm) {
        self.logs.extend_from_slice(vm.logs());
        self.usage.absorb(vm.usage());
    }
}

#[derive(Clone, Copy)]
enum Fault {
    Replay,
    Restart,
}

/// Runs every record of `partitions` through `transform`, until all progress is committed.
///
/// # Errors
///
/// If the module does not start, traps or exits, or a topic refuses its output. The broker would try the batch again for ever; this gives up.
pub fn run(
    transform: &Transform,
    settings: &Settings,
    partitions: &[Vec<Record>],
    schedule: &Schedule,
) -> Result<Outcome> {
    ensure!(schedule.max_batch_records > 0, "a batch needs room for a record");
    let rng = &mut Rng::with_seed(schedule.seed);
    let topics = settings.output_topics.len();
    let mut processors: Vec<_> =
        partitions.iter().map(|records| Processor::new(records, schedule.max_batch_records, topics, rng)).collect();
    let mut faults = place_faults(schedule, processors.iter().map(Processor::batches_left).sum(), rng);
    let mut outcome = Outcome { outputs: vec![Vec::new(); topics], ..Outcome::default() };
    let mut vm = Vm::start(transform, settings)?;

    while let Some(partition) = pick_unfinished(&processors, rng) {
        let batch = processors[partition].next_batch();
        vm.transform(batch).and_then(|written| processors[partition].advance(&written, settings)).with_context(
            || {
                format!(
                    "seed {}: the batch at offset {} of partition {partition} failed",
                    schedule.seed, batch[0].offset
                )
            },
        )?;
        outcome.deliveries += batch.len();
        if rng.usize(..BATCHES_PER_COMMIT) == 0 {
            processors[partition].commit_some(rng);
        }
        for fault in faults.next().unwrap_or_default() {
            processors[partition].rewind(rng);
            if let Fault::Restart = fault {
                outcome.retire(vm);
                vm = Vm::start(transform, settings)?;
                // A crash or a redeploy rewinds every partition. One partition's failed batch also restarts the
                // VM, and then the others carry on from where they were.
                if rng.bool() {
                    processors.iter_mut().for_each(|processor| processor.rewind(rng));
                }
            }
        }
    }

    outcome.retire(vm);
    for processor in processors {
        iter::zip(&mut outcome.outputs, processor.finish()).for_each(|(topic, partition)| topic.push(partition));
    }
    Ok(outcome)
}

/// The faults that follow each step. A run takes at least one step for each batch, so all of them strike.
fn place_faults(schedule: &Schedule, batches: usize, rng: &mut Rng) -> impl Iterator<Item = Vec<Fault>> + use<> {
    let mut steps = vec![Vec::new(); batches.max(1)];
    for fault in iter::repeat_n(Fault::Replay, schedule.replays).chain(vec![Fault::Restart; schedule.restarts]) {
        let step = rng.usize(..steps.len());
        steps[step].push(fault);
    }
    steps.into_iter()
}

fn pick_unfinished(processors: &[Processor], rng: &mut Rng) -> Option<usize> {
    let unfinished: Vec<_> = (0..processors.len()).filter(|&n| processors[n].batches_left() > 0).collect();
    rng.choice(unfinished)
}
