//! Sends the log to the broker, at least once.

use fastrand::Rng;

use super::broker::Broker;
use super::log::{Event, Kind};
use super::{Flavor, Workload};

pub struct Connector<'a> {
    pub broker: Broker<'a>,
    workload: &'a Workload,
    /// Where in the log this run began.
    start: usize,
    /// No replay reaches below this.
    floor: usize,
    /// How far any run has read.
    furthest: usize,
    /// Counts its runs.
    run: u32,
}

impl<'a> Connector<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        Self { broker: Broker::new(workload), workload, start: 0, floor: 0, furthest: 0, run: 0 }
    }

    /// Sends some of the log and dies. Each partition may lose the last records that were meant for it.
    pub fn crash(&mut self, log: &[Event], seed: u32) {
        let random = &mut Rng::with_seed(seed.into());
        let end = match random.u8(..3) {
            0 => log.len(),
            1 => random.usize(self.start..=log.len()),
            _ => log.len().min(self.start + random.usize(..8)),
        };
        let in_flight = if random.bool() { 0 } else { random.usize(..12).min(end - self.start) };
        let cuts: Vec<usize> = self.broker.lanes().map(|_| end - random.usize(..=in_flight)).collect();
        let first_lost = self.send(log, end, |lane| cuts[lane]);
        let earliest = match random.u8(..5) {
            0 => self.floor,
            1 => self.start,
            2 => first_lost,
            _ => first_lost.saturating_sub(6).max(self.floor),
        };
        self.start = random.usize(earliest..=first_lost);
    }

    /// Catches up, and then starts again with offsets that reach no further back.
    pub fn start_afresh(&mut self, log: &[Event]) {
        self.send(log, log.len(), |_| log.len());
        (self.start, self.floor) = (log.len(), log.len());
    }

    /// Returns the number of the first event that did not arrive.
    fn send(&mut self, log: &[Event], end: usize, cut: impl Fn(usize) -> usize) -> usize {
        let (mut first_lost, mut first_transaction) = (end, None);
        let (mut sent, mut random) = (Vec::new(), Rng::with_seed(self.workload.seed ^ u64::from(self.run)));
        for (number, event) in log.iter().enumerate().take(end).skip(self.start) {
            if event.is_fleeting() && number < self.furthest {
                continue;
            }
            let knows_a_commit = *first_transaction.get_or_insert(event.transaction) != event.transaction;
            let is_resumed = log[..self.start].last().is_some_and(|last| last.transaction == event.transaction);
            let misdated_by_ms = match self.workload.flavor {
                _ if matches!(event.kind, Kind::Begin | Kind::End) => 0,
                Flavor::MysqlMisdating if is_resumed => 12_000,
                Flavor::MysqlUpgraded if self.run < 2 => event.time_ms % 1000,
                _ => 0,
            };
            let event = &Event { misdated_by_ms, ..*event };
            let lane = self.broker.lane_for(event);
            if number < cut(lane) {
                sent.push((lane, number, *event, knows_a_commit && event.kind != Kind::Read));
                let again = if self.workload.resends && random.u8(..8) == 0 { random.usize(1..5) } else { 0 };
                let batch = Vec::from_iter(sent.iter().rev().filter(|it| it.0 == lane).take(again));
                for (_, number, event, knows_a_commit) in sent.last().into_iter().chain(batch.into_iter().rev()) {
                    self.broker.append(lane, *number, event, *knows_a_commit, self.run);
                }
            } else {
                first_lost = first_lost.min(number);
            }
        }
        self.furthest = self.furthest.max(end);
        self.run += 1;
        first_lost
    }
}
