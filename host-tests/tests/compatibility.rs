//! A host that was built on the first release's WIT links to today's component, and can use it.

#![allow(missing_docs)]

use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Engine, Store};

use self::exports::floodmark::cdc::dedup;
use self::floodmark::cdc::{store, types};

wasmtime::component::bindgen!({ path: "../tests/data/state/wit-0.1.0", world: "floodmark" });

struct OldHost(::floodmark::store::MemoryStore);

impl types::Host for OldHost {}

impl store::Host for OldHost {
    fn get(&mut self, keys: Vec<Vec<u8>>) -> Result<Vec<Option<Vec<u8>>>, String> {
        ::floodmark::store::Store::get(&mut self.0, &keys).map_err(|error| error.0)
    }

    fn scan(&mut self, prefix: Vec<u8>, start: Vec<u8>, limit: u32) -> Result<Vec<(Vec<u8>, Vec<u8>)>, String> {
        ::floodmark::store::Store::scan(&mut self.0, &prefix, &start, limit).map_err(|error| error.0)
    }

    fn write(&mut self, batch: Vec<(Vec<u8>, Option<Vec<u8>>)>) -> Result<(), String> {
        ::floodmark::store::Store::write(&mut self.0, batch).map_err(|error| error.0)
    }
}

#[test]
fn a_host_of_the_first_release_links_and_judges() -> wasmtime::Result<()> {
    let engine = Engine::default();
    let mut linker = Linker::new(&engine);
    Floodmark::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
    let mut sandbox = Store::new(&engine, OldHost(Default::default()));
    // This checks the type of every function that the old WIT names.
    let exports = Floodmark::instantiate(&mut sandbox, &Component::new(&engine, floodmark_host::WASM)?, &linker)?;

    let filters = exports.floodmark_cdc_dedup().filter();
    let (strategy, options) = (dedup::Strategy::Window, dedup::Options::empty());
    let settings = dedup::Settings { stream: "default".into(), strategy, window: None, seed: (1, 2), options };
    let filter = filters.call_open(&mut sandbox, &settings)??;
    let line = r#"{"key":"1","payload":{"source":{"connector":"postgresql","lsn":7},"op":"c"}}"#;
    let lines = [line, &line.replace('7', "8"), line].join("\n");
    assert_eq!(filters.call_judge_lines(&mut sandbox, filter, &lines)??.reasons, "new\nnew\nrepeat\n");
    Ok(filters.call_commit(&mut sandbox, filter, None)??)
}
