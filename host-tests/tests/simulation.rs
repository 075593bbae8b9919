//! The simulator's scenarios, through the built component.

use floodmark_host::dedup::{Settings, Verdict};
use floodmark_host::{Component, Filter, Instance, Record};
use floodmark_simulator::{Coverage, Disk, Failure, Scenario, Subject, Topic, native};

struct InWasmtime(Filter);

impl Subject for InWasmtime {
    fn judge(&mut self, records: &[Record<'_>]) -> Result<Vec<bool>, Failure> {
        Ok(self.0.judge(records)?.iter().map(Verdict::passes).collect())
    }

    fn commit(&mut self, bookmark: Option<&[u8]>) -> Result<(), Failure> {
        Ok(self.0.commit(bookmark)?)
    }

    fn rollback(&mut self) -> Result<(), Failure> {
        Ok(self.0.rollback()?)
    }
}

#[test]
fn the_component_keeps_every_promise_and_agrees_with_the_native_rules() {
    let component = Component::builtin().unwrap();
    let open = |disk: Disk, settings: &Settings, topics: &[Topic]| -> Result<Box<dyn Subject>, Failure> {
        let instance = Instance::with(&component, disk, Filter::memory_limit_bytes(settings))?;
        let mut filter = Filter::open_in(instance, settings.clone())?;
        topics.iter().try_for_each(|topic| filter.set_partition_count(topic.name, topic.partitions))?;
        Ok(Box::new(InWasmtime(filter)))
    };
    let mut total = Coverage::default();
    for seed in 0..2000 {
        let scenario = Scenario::random(seed);
        total += scenario.check(&open).unwrap_or_else(|_| panic!("seed {seed}: {}", scenario.clone().report(&open)));
        assert_eq!(scenario.describe(&open), scenario.describe(&native), "seed {seed}");
    }
    assert!(total.drops.demanded > 2000 && total.faults > 1000, "{total:?}");
}
