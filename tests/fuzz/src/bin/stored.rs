//! A state whose values were changed and then given right checksums: it opens or is refused, and never panics.

#![no_main]

use std::sync::LazyLock;

use floodmark::dedup::{self, Filter, Settings, Strategy};
use floodmark::dump::Dump;
use floodmark::store::{MemoryStore, Pair, Store, value};
use floodmark::watermarks::{self, Delta, View};
use serde::ser::{Serialize, SerializeTuple, Serializer};

static DUMP: LazyLock<Dump> =
    LazyLock::new(|| Dump::of(include_bytes!("../../../data/reports/sqlserver-bulk-key-update.jsonl")));

static STATE: LazyLock<Vec<Pair>> = LazyLock::new(|| {
    let mut store = work_on(MemoryStore::default(), 0..3).unwrap();
    store.scan(b"", b"", u32::MAX).unwrap()
});

fn work_on(mut store: MemoryStore, records: std::ops::Range<usize>) -> Option<MemoryStore> {
    let mut view = View::new(&mut store, "totals");
    let _ = view.suppress(records.end as i64, Delta::Partitions(vec![vec!["eu".into()], vec![7.into()]]));
    let _ = (view.oldest(), watermarks::views(&mut store), dedup::status(&mut store, "default"));
    let mut settings = Settings::default();
    (settings.strategy, settings.window) = (Strategy::Full, 2);
    let mut filter = Filter::open(store, settings).ok()?;
    records.filter_map(|number| DUMP.batch.get(number)).try_for_each(|record| filter.judge(&record).map(drop)).ok()?;
    filter.commit(Some(b"bookmark")).ok()?;
    Some(filter.into_store())
}

/// Bytes that postcard writes as they are.
struct Body<'a>(&'a [u8]);

impl Serialize for Body<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(self.0.len())?;
        self.0.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
        tuple.end()
    }
}

libfuzzer_sys::fuzz_target!(|edits: Vec<(u8, u16, u8, Vec<u8>)>| {
    let mut bodies: Vec<_> = STATE.iter().map(|(_, stored)| stored[1..stored.len() - 4].to_vec()).collect();
    for (which, place, removed, inserted) in edits {
        let body = &mut bodies[usize::from(which) % STATE.len()];
        let start = usize::from(place) % (body.len() + 1);
        body.splice(start..body.len().min(start + usize::from(removed % 16)), inserted);
    }
    let mut store = MemoryStore::default();
    store
        .write(STATE.iter().zip(&bodies).map(|((key, _), body)| value::put(key.clone(), &Body(body))).collect())
        .unwrap();
    work_on(store, 0..DUMP.batch.len());
});
