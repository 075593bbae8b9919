//! The build that imports `wasi:keyvalue`, under wasmtime's own implementation of that interface.

#![allow(missing_docs)]

use std::collections::HashMap;

use ::floodmark::record::Record;
use ::floodmark::store::{Bucket, StoreError, Unordered};
use floodmark_host::stores::conformance;
use floodmark_simulator::recordings;
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Engine, Store};
use wasmtime_wasi_keyvalue::{WasiKeyValue, WasiKeyValueCtxBuilder};

use self::exports::floodmark::cdc::{dedup, watermarks};

wasmtime::component::bindgen!({ path: ["../wit", "../wit/keyvalue"], world: "floodmark:keyvalue/floodmark-keyvalue" });

fn listed(record: Record<'_>) -> dedup::BrokerRecord {
    let header = |(name, value): (&[u8], &[u8])| self::floodmark::cdc::types::Header {
        name: String::from_utf8_lossy(name).into(),
        value: Some(value.into()),
    };
    dedup::BrokerRecord {
        topic: record.topic.into(),
        partition: record.partition,
        offset: record.offset,
        timestamp_ms: record.timestamp_ms,
        key: Some(record.key.into()),
        value: Some(record.value.into()),
        headers: record.headers.iter().map(header).collect(),
    }
}

#[test]
fn recordings_and_watermarks_come_out_right_with_the_state_in_a_bucket() -> wasmtime::Result<()> {
    let wasm =
        floodmark_builder::component("wasi-keyvalue", &floodmark_builder::root().join("target/keyvalue")).unwrap();
    let engine = Engine::default();
    let component = Component::new(&engine, wasm)?;
    assert!(component.component_type().imports(&engine).all(|(name, _)| !name.starts_with("floodmark:cdc/store")));
    let mut linker = Linker::new(&engine);
    wasmtime_wasi_keyvalue::add_to_linker(&mut linker, |(context, table)| WasiKeyValue::new(context, table))?;
    let context = WasiKeyValueCtxBuilder::new().in_memory_data([("floodmark-no key of ours", "1")]).build();
    let mut sandbox = Store::new(&engine, (context, ResourceTable::new()));
    let exports = FloodmarkKeyvalue::instantiate(&mut sandbox, &component, &linker)?;

    let filters = exports.floodmark_cdc_dedup().filter();
    for recording in recordings::all() {
        let (stream, strategy, options) = (recording.name.clone(), dedup::Strategy::Full, dedup::Options::empty());
        let window = Some(if recording.needs_window() { 10_000 } else { 700 });
        let settings = dedup::Settings { stream, strategy, window, seed: (1, 2), options };
        let mut passed = Vec::new();
        // Each part gets a new filter, which must find the state in the bucket.
        for part in recording.numbers().collect::<Vec<_>>().chunks(900) {
            let filter = filters.call_open(&mut sandbox, &settings)??;
            let records: Vec<_> = part.iter().map(|&number| listed(recording.record(number))).collect();
            let verdicts = filters.call_judge(&mut sandbox, filter, &records)??;
            passed.extend(part.iter().zip(verdicts).filter(|(_, verdict)| verdict.passes).map(|(&number, _)| number));
            filters.call_commit(&mut sandbox, filter, None)??;
            filter.resource_drop(&mut sandbox)?;
        }
        recording.assert_exact(&passed);
    }

    let views = exports.floodmark_cdc_watermarks();
    let mut survives = |source_ts, id| {
        let delta = watermarks::Delta::Partitions(vec![vec![watermarks::KeyValue::Integer(id)]]);
        views.call_suppress(&mut sandbox, "totals", source_ts, &delta).unwrap().unwrap().is_some()
    };
    assert_eq!([survives(200, 1), survives(100, 1), survives(150, 2)], [true, false, true]);
    assert_eq!(views.call_oldest(&mut sandbox, "totals")??.unwrap().source_ts, 150);
    Ok(())
}

/// Lists its names in no order, and each of them twice.
#[derive(Default)]
struct Jumbled(HashMap<String, Vec<u8>>);

impl Bucket for Jumbled {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.0.get(name).cloned())
    }

    fn set(&mut self, name: &str, value: Option<&[u8]>) -> Result<(), StoreError> {
        match value {
            Some(value) => self.0.insert(name.into(), value.into()),
            None => self.0.remove(name),
        };
        Ok(())
    }

    fn list(&mut self, take: &mut dyn FnMut(String)) -> Result<(), StoreError> {
        self.0.keys().chain(self.0.keys()).cloned().for_each(take);
        Ok(())
    }
}

#[test]
fn the_store_on_a_bucket_conforms() {
    conformance::check(&mut Unordered::new(Jumbled::default()));
}
