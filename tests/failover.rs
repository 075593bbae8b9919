//! GTIDs, on a model of a MySQL connector that crashes, and that sometimes comes back on another server.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use floodmark::dedup::{Filter, Settings};
use floodmark::record::{Headers, Record};
use floodmark::store::MemoryStore;

/// One record of the log. Two that differ only in `statement` are twins on another server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    transaction: u32,
    key: Option<u8>,
    /// `d` is followed by its tombstone, `-`.
    op: char,
    value: u8,
    statement: u32,
}

/// An event's number in the log, the server that it was read from, and the connector's run.
type Sent = (usize, u32, usize);

fn log(random: &mut Rng) -> Vec<Event> {
    let (mut log, mut transaction, mut rows) = (Vec::new(), 1, BTreeMap::new());
    let has_keys = random.u8(..5) > 0;
    for statement in 0..random.u32(2..25) {
        transaction += u32::from(random.u8(..4) == 0);
        let key = has_keys.then(|| random.u8(..2));
        let event = |op, value| Event { transaction, key, op, value, statement };
        match rows.remove(&key) {
            Some(old) if has_keys && random.u8(..4) == 0 => log.extend([event('d', old), event('-', 0)]),
            old => {
                let value = old.filter(|_| has_keys).map_or(random.u8(..2), |old| 1 - old);
                rows.insert(key, value);
                log.push(event('u', value));
            }
        }
    }
    log
}

/// Each run starts at or before where the last one stopped, and the last one ends the log.
fn runs(random: &mut Rng, events: usize) -> Vec<Sent> {
    let (mut stream, mut next, mut server) = (Vec::new(), 0, 0);
    for run in (0..random.usize(2..5)).rev() {
        let start = if random.u8(..4) == 0 { next } else { random.usize(..=next) };
        next = if run == 0 { events } else { random.usize(start..=events) };
        stream.extend((start..next).map(|event| (event, server, run)));
        server += u32::from(random.bool());
    }
    stream
}

/// Returns the numbers in the stream that pass. `files` are the servers' binlogs.
fn passed(log: &[Event], stream: &[Sent], files: &[u32], window: u32, has_runs: bool) -> Vec<usize> {
    let mut settings = Settings::default();
    settings.window = window;
    let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
    let mut dealer = Rng::with_seed(stream.len() as u64);
    let passes = |number: &usize| {
        let (event, server, run) = stream[*number];
        let Event { transaction, key, op, value, statement } = log[event];
        let gtid = format!("\"u:{transaction}\"");
        let place = format!(r#""file":"b.{}","pos":{}"#, files[server as usize], 100 * statement + server + 4);
        let source = format!(r#"{{"connector":"mysql","ts_ms":1000,"gtid":{gtid},{place},"row":0}}"#);
        let value =
            if op == '-' { String::new() } else { format!(r#"{{"after":{value},"source":{source},"op":"{op}"}}"#) };
        // Rows without a key land anywhere.
        let (partition, mut headers) = (Some(key.map_or(dealer.u32(..2), u32::from)), Vec::new());
        if has_runs {
            Headers::append(&mut headers, b"__debezium.context.runId", &run.to_le_bytes());
        }
        let key = key.map_or(String::new(), |key| key.to_string());
        if number.is_multiple_of(5) {
            filter.commit(None).unwrap();
            filter.rollback();
        }
        let record = Record {
            partition,
            key: key.as_bytes(),
            value: value.as_bytes(),
            headers: Headers(&headers),
            ..Record::default()
        };
        filter.judge(&record).unwrap().passes()
    };
    (0..stream.len()).filter(passes).collect()
}

fn table(events: impl Iterator<Item = Event>) -> BTreeMap<u8, (char, u8)> {
    events.filter_map(|event| Some((event.key?, (event.op, event.value)))).collect()
}

fn count_twins(events: impl Iterator<Item = Event>) -> BTreeMap<Event, usize> {
    let mut counts = BTreeMap::new();
    // Tombstones are all alike, and only the table shows that one is missing.
    events
        .filter(|event| event.op != '-')
        .for_each(|event| *counts.entry(Event { statement: 0, ..event }).or_default() += 1);
    counts
}

#[test]
fn no_failover_loses_a_change_or_harms_a_sink() {
    let seeds = std::env::var("FLOODMARK_SEEDS").map_or(10_000, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let log = log(random);
        let whole = runs(random, log.len());
        let stream = &whole[if random.bool() { 0 } else { random.usize(..=whole.len()) }..];
        let (files, window) = ([(); 5].map(|()| random.u32(1..4)), random.choice([3, 8, 100, 100]).unwrap());
        let output =
            passed(&log, stream, &files, window, random.bool()).into_iter().map(|number| log[stream[number].0]);

        let seen: BTreeSet<_> = stream.iter().map(|sent| log[sent.0]).collect();
        let passed_twins = count_twins(output.clone());
        let is_whole =
            count_twins(seen.into_iter()).iter().all(|(event, count)| passed_twins.get(event) >= Some(count));
        let is_harmless = table(output) == table(stream.iter().map(|sent| log[sent.0]));
        assert!(
            is_whole && is_harmless,
            "seed {seed}, whole: {is_whole}, {files:?}, {window}, {}\n{stream:?}\n{log:?}",
            whole.len() - stream.len()
        );
    }
}

#[test]
fn copies_from_a_replica_are_dropped_and_the_twin_that_the_primary_never_sent_is_not() {
    let flips = [(1, 0), (2, 1), (3, 0), (3, 1), (3, 0), (4, 1)];
    let log: Vec<_> = (0..)
        .zip(flips)
        .map(|(statement, (transaction, value))| Event { transaction, key: Some(1), op: 'u', value, statement })
        .collect();
    let from =
        |start| (0..4).map(|event| (event, 0, 0)).chain((start..6).map(|event| (event, 1, 1))).collect::<Vec<_>>();
    for files in [[3, 1], [3, 3], [3, 5]] {
        assert_eq!(passed(&log, &from(1), &files, 100, true), [0, 1, 2, 3, 7, 8]);
        assert_eq!(passed(&log, &from(4), &files, 100, true), [0, 1, 2, 3, 4, 5]);
        assert_eq!(passed(&log, &from(1), &files, 100, false), [0, 1, 2, 3, 7, 8]);
    }
}
