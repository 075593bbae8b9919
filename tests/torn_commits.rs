//! A commit on a store whose writes can stop half way.

#[path = "simulator/src/tearing.rs"]
mod tearing;

use floodmark::dedup::{self, Filter, Settings, Strategy};
use floodmark::record::Record;
use floodmark::store::MemoryStore;

use crate::tearing::Tearing;

const WHOLE: usize = usize::MAX;

/// Opens a filter, judges changes of one document at one position, and commits `steps` of the write.
fn passes(store: &mut MemoryStore, changes: &[(u32, &str)], bookmark: Option<&[u8]>, steps: usize) -> Vec<bool> {
    let mut filter = Filter::open(Tearing(store.clone(), steps), Settings::default()).unwrap();
    let judge = |&(partition, row): &(u32, &str)| {
        let value = format!(
            r#"{{"after":"{{\"_id\":{partition},\"v\":\"{row}\"}}","source":{{"connector":"mongodb","ts_ms":1,"ord":7}},"op":"c"}}"#
        );
        // Only MongoDB's key proves that the same thing twice running is a repeat.
        let key = format!(r#"{{"id":"{partition}"}}"#);
        let record =
            Record { partition: Some(partition), key: key.as_bytes(), value: value.as_bytes(), ..Record::default() };
        filter.judge(&record).unwrap().passes()
    };
    let verdicts = changes.iter().map(judge).collect();
    assert!(filter.commit(bookmark).is_ok() || steps != WHOLE);
    *store = filter.into_store().0;
    verdicts
}

#[test]
fn entries_that_a_torn_write_left_in_a_chunk_never_count() {
    let mut store = MemoryStore::default();
    passes(&mut store, &[(0, "a")], None, WHOLE);
    passes(&mut store, &[(0, "b")], None, 1);
    // The clock moves past the stray entry, and partition 0 is stored again without growing.
    assert_eq!(passes(&mut store, &[(1, "c"), (0, "a")], None, WHOLE), [true, false]);
    assert_eq!(passes(&mut store, &[(0, "b")], None, WHOLE), [true]);
}

#[test]
fn a_bookmark_that_is_ahead_of_the_state_loses_no_twin() {
    for steps in 0..6 {
        let mut store = MemoryStore::default();
        passes(&mut store, &[(0, "on")], Some(b"1"), WHOLE);
        passes(&mut store, &[(0, "off")], Some(b"2"), steps);
        let is_past_off = dedup::bookmark(&mut store, "default").unwrap().unwrap() == b"2";
        let rest = &[(0, "off"), (0, "on")][usize::from(is_past_off)..];
        assert!(!passes(&mut store, rest, Some(b"3"), WHOLE).contains(&false), "{steps}");
        assert_eq!(passes(&mut store, &[(0, "on")], None, WHOLE), [false], "the doubt ends");
    }
}

#[test]
fn what_a_torn_write_archived_cannot_leave_a_row_in_the_past() {
    let mut settings = Settings::default();
    (settings.strategy, settings.window) = (Strategy::Full, 1);
    let run = |store, steps, changes: &[(u32, &str)]| {
        let mut filter = Filter::open(Tearing(store, steps), settings.clone()).unwrap();
        let judge = |&(lsn, key): &(u32, &str)| {
            let value = format!(r#"{{"source":{{"connector":"postgresql","lsn":{lsn}}},"op":"u"}}"#);
            let record = Record { key: key.as_bytes(), value: value.as_bytes(), ..Record::default() };
            filter.judge(&record).unwrap().passes()
        };
        let verdicts: Vec<_> = changes.iter().map(judge).collect();
        assert!(filter.commit(Some(b"")).is_ok() || steps != WHOLE);
        (filter.into_store().0, verdicts)
    };
    for steps in 0..12 {
        let (store, _) = run(MemoryStore::default(), steps, &[(2, "b"), (3, "b"), (4, "b"), (5, "a"), (6, "b")]);
        let (_, verdicts) = run(store, WHOLE, &[(7, "b"), (1, "a"), (8, "b"), (9, "b"), (10, "b"), (5, "a")]);
        assert!(verdicts[1] && verdicts[5], "after {steps} steps, the old copy passed and its successor did not");
    }
}
