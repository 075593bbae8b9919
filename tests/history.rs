//! The history behind the window, at sizes that the cases of `tests/rules/` cannot reach.

use std::ops::Range;

use floodmark::dedup::{self, Error, Filter, Reason, Settings, unpartitioned};
use floodmark::record::Record;
use floodmark::store::{MemoryStore, Pair, Space, Store, StoreError, Write};

const FIRST_TIME_MS: i64 = 1_700_000_000_000;

fn settings(window: u32, history: u64) -> Settings {
    let mut settings = Settings::default();
    (settings.window, settings.history) = (window, Some(history));
    settings
}

/// Gives `judge` an update of each of these rows, a millisecond apart, and counts those that pass.
fn passes(numbers: Range<i64>, mut judge: impl FnMut(Record<'_>) -> Reason) -> usize {
    let passes = |&number: &i64| {
        let (lsn, time_ms) = (1 + number, FIRST_TIME_MS + number);
        let value = format!(r#"{{"source":{{"connector":"postgresql","ts_ms":{time_ms},"lsn":{lsn}}},"op":"u"}}"#);
        let (key, partition) = (number.to_string(), Some(number as u32 % 3));
        judge(Record { topic: "t", partition, key: key.as_bytes(), value: value.as_bytes(), ..Record::default() })
            .passes()
    };
    numbers.filter(passes).count()
}

/// Opens a filter, judges, and commits. Returns how many have passed.
fn run(store: &mut MemoryStore, settings: &Settings, numbers: Range<i64>) -> usize {
    let mut filter = Filter::open(std::mem::take(store), settings.clone()).unwrap();
    let passed = passes(numbers, |record| filter.judge(&record).unwrap().reason);
    filter.commit(None).unwrap();
    assert_eq!(filter.stats().unwrap().counters.rewinds, 0);
    *store = filter.into_store();
    passed
}

fn pairs(store: &mut MemoryStore, space: Space) -> Vec<Pair> {
    store.scan(&[space as u8], &[], u32::MAX).unwrap()
}

fn filled(settings: &Settings, changes: i64) -> MemoryStore {
    let mut store = MemoryStore::default();
    assert_eq!(run(&mut store, settings, 0..changes), changes as usize);
    store
}

#[test]
fn a_replay_of_many_windows_is_dropped_and_a_change_takes_20_bytes() {
    let settings = settings(2_000, 100_000);
    let mut store = filled(&settings, 60_000);
    assert_eq!(run(&mut store, &settings, 0..60_010), 10);
    let bytes: usize = pairs(&mut store, Space::History).iter().map(|(key, value)| key.len() + value.len()).sum();
    assert!((50_000 * 16..58_000 * 20).contains(&bytes), "{bytes}");
}

#[test]
fn the_store_holds_no_more_than_the_bound_and_status_says_how_far_that_reaches() {
    let settings = settings(100, 1_000);
    let mut store = MemoryStore::default();
    (0..20).for_each(|round| _ = run(&mut store, &settings, round * 500..(round + 1) * 500));
    assert!((10..=13).contains(&pairs(&mut store, Space::History).len()));

    let reach = dedup::reach(&mut store, "default").unwrap();
    let changes: u64 = reach.iter().map(|it| it.changes).sum();
    let since = reach.iter().map(|it| it.since_ms.unwrap() - FIRST_TIME_MS).max().unwrap();
    assert!((1_100..1_700).contains(&changes) && (8_300..8_950).contains(&since), "{reach:?}");
    assert_eq!(run(&mut store, &settings, since..10_000), 0);
}

#[test]
fn a_history_of_0_deletes_what_was_kept() {
    let mut store = filled(&settings(100, 5_000), 2_000);
    run(&mut store, &settings(100, 0), 0..0);
    assert_eq!(pairs(&mut store, Space::History), []);
    assert_eq!(run(&mut store, &settings(100, 5_000), 1_000..1_010), 10);
}

#[test]
fn a_smaller_window_moves_the_rest_to_the_history() {
    let mut store = filled(&settings(80_000, 100_000), 80_000);
    assert_eq!(run(&mut store, &settings(2_000, 100_000), 0..80_000), 0);
    assert_eq!(run(&mut store, &settings(2_000, 100_000), 0..80_000), 0);
}

#[test]
fn without_a_history_a_longer_replay_still_loses_what_is_remembered() {
    let settings = settings(20_000, 0);
    let store = filled(&settings, 70_000);
    for length in [20_100, 60_000] {
        assert_eq!(run(&mut store.clone(), &settings, 70_000 - length..70_000), length as usize - 20_000);

        let (mut by_key, mut offset) = (unpartitioned::Filter::new(&settings).unwrap(), 0);
        let mut judge = |record: Record<'_>| {
            offset += 1;
            by_key.begin_batch(offset..=offset);
            by_key.judge(&Record { partition: None, offset: Some(offset), ..record })
        };
        assert_eq!(passes(0..70_000, &mut judge), 70_000);
        assert_eq!(passes(70_000 - length..70_000, &mut judge), length as usize - 20_000);
    }
}

#[test]
fn more_keys_in_doubt_than_are_kept_leave_none_in_the_past() {
    let (changes, mut filter) = (30_000, Filter::open(MemoryStore::default(), settings(100, 200_000)).unwrap());
    let mut judge = |record: Record<'_>| filter.judge(&record).unwrap().reason;
    passes(0..changes, &mut judge);
    passes(0..changes, |record| judge(Record { value: b"?", ..record }));
    passes(changes..changes + 1_000, &mut judge);
    assert_eq!(passes(0..changes, &mut judge), changes as usize);
}

#[test]
fn a_damaged_or_missing_chunk_is_an_error_that_names_it() {
    let settings = settings(100, 5_000);
    let mut whole = filled(&settings, 2_000);
    let (key, mut flipped) = pairs(&mut whole, Space::History).remove(0);
    flipped[40] ^= 1;
    for value in [Some(flipped), None] {
        let mut store = whole.clone();
        store.write(vec![(key.clone(), value)]).unwrap();
        let mut filter = Filter::open(store, settings.clone()).unwrap();
        passes(0..1, |record| {
            let message = filter.judge(&record).unwrap_err().to_string();
            assert!(message.contains(r#"h/"default"/"t"/0/1 is damaged: this chunk of the history"#), "{message}");
            Reason::New
        });
    }
}

#[test]
fn a_gap_in_the_index_is_an_error_at_opening_and_reset_cures_it() {
    let settings = settings(100, 5_000);
    let mut whole = filled(&settings, 2_000);
    for (key, _) in pairs(&mut whole, Space::Index) {
        let mut store = whole.clone();
        store.write(vec![(key, None)]).unwrap();
        let outcome = Filter::open(store.clone(), settings.clone()).map(drop);
        assert!(matches!(&outcome, Err(Error::State(it)) if it.to_string().contains("history")), "{outcome:?}");
        dedup::reset(&mut store, "default", "t").unwrap();
        assert_eq!(store, MemoryStore::default());
    }
}

/// Counts the chunks of the history that are read.
struct Counting(MemoryStore, usize);

impl Store for Counting {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.1 += keys.iter().filter(|key| key[0] == Space::History as u8).count();
        self.0.get(keys)
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        assert_ne!(prefix[0], Space::History as u8);
        self.0.scan(prefix, start, limit)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        self.0.write(batch)
    }
}

#[test]
fn opening_and_new_changes_read_no_chunk_and_a_replay_reads_each_once() {
    let settings = settings(100, 50_000);
    let mut store = filled(&settings, 9_100);
    let chunks = pairs(&mut store, Space::History).len();
    for (numbers, reads) in [(9_100..9_150, 0), (0..9_100, chunks)] {
        let mut filter = Filter::open(Counting(store.clone(), 0), settings.clone()).unwrap();
        passes(numbers, |record| filter.judge(&record).unwrap().reason);
        assert_eq!(filter.into_store().1, reads);
    }
}

#[test]
fn a_scratch_state_stores_the_history_alone() {
    let mut settings = settings(100, 50_000);
    settings.scratch = true;
    let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
    passes(0..2_000, |record| filter.judge(&record).unwrap().reason);
    filter.commit(None).unwrap();
    assert_eq!(passes(0..2_000, |record| filter.judge(&record).unwrap().reason), 0);
    let mut store = filter.into_store();
    assert!(pairs(&mut store, Space::Window).is_empty() && !pairs(&mut store, Space::History).is_empty());
}
