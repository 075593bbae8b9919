//! The dedup rules, as the cases in `tests/rules/`. Each case runs on both memories.
//!
//! A case begins with `# its title`, and perhaps some settings: `window N`, `history N` (0 unless it is given),
//! `sink append`, `partitions N` (1 unless it is given,
//! and perhaps `unknown`), `strategy NAME`, `reread-depth N`, `truncates-by-partition`, `replayed` or `no-partitions`.
//! The memory that goes by key must pass and drop the same records, unless the case says `by-partition`.
//! Most other lines are a record, and the reason that it must get:
//!
//! ```text
//! [NAME=VALUE]... [COMMIT:]POSITION[..LAST][@SOURCE_TIME] KEY ROW -> REASON
//! ```
//!
//! - A NAME is `times`, `partition`, `offset` (which may be `none`), `at` (the broker's time), `file`, `row`, `gtid`
//!   or `run`.
//! - A range is one record at each position. A COMMIT of 0 is unknown; without any, it is the position.
//! - A KEY of `-` is none, and `*` is the position.
//! - ROW is any word, or `delete`, `tombstone`, `truncate`, `marker`, `read` (an incremental snapshot's),
//!   `snapshot` (a read with a position), `null` (a flattened delete), `unreadable`
//!   or `event` (an outbox's, whose id is the POSITION).
//! - `gap` skips an offset, whose record another filter has judged. `replays N` and `rewinds N` check the counters.
//! - `sole-filter`, as a setting, says that no other filter serves the topic.
//! - `history-unread`, as a setting, fails the case if the history or the archive is read.
//! - `remembered N`, as a last line, checks the first partition's share of the window.
//! - The range of `full-in-range` is 100 to 200, with a pad from 50.

use std::collections::HashMap;
use std::fs;

use floodmark::dedup::{Delivery, Filter, Reason, Settings, Sink, Strategy, TimeRange, unpartitioned};
use floodmark::record::{Headers, Record};
use floodmark::store::{MemoryStore, Pair, Space, Store, StoreError, Write};

fn value(commit: Option<&str>, binlog: &str, position: u64, time_ms: &str, row: &str) -> String {
    let op = match row {
        "tombstone" => return String::new(),
        "event" => return "{}".into(),
        "unreadable" => return "?".into(),
        "marker" => return format!(r#"{{"status":"END","id":"{position}","event_count":1,"data_collections":[]}}"#),
        "read" => return r#"{"after":{},"source":{"connector":"mysql","snapshot":"incremental"},"op":"r"}"#.into(),
        "null" => return "null".into(),
        "snapshot" => 'r',
        "delete" => 'd',
        "truncate" => 't',
        _ => 'u',
    };
    let place = match commit {
        Some(commit) => format!(r#""connector":"postgresql","sequence":"[\"{commit}\",\"0\"]","lsn":{position}"#),
        None => format!(r#""connector":"mysql",{binlog},"pos":{position}"#),
    };
    format!(r#"{{"after":{{"v":"{row}"}},"source":{{{place},"ts_ms":{time_ms}}},"op":"{op}"}}"#)
}

fn headers(event: Option<u64>, run: Option<&str>) -> Vec<u8> {
    let mut headers = Vec::new();
    if let Some(event) = event {
        Headers::append(&mut headers, b"id", format!("00000000-0000-4000-8000-{event:012}").as_bytes());
        Headers::append(&mut headers, b"__debezium.context.connectorLogicalName", b"shop");
    }
    run.inspect(|run| Headers::append(&mut headers, b"__debezium.context.runId", run.as_bytes()));
    headers
}

/// Fails a needless look behind the window, which would cost each such record a trip to the store.
struct Strict {
    pairs: MemoryStore,
    may_look_back: bool,
}

impl Store for Strict {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        assert!(
            self.may_look_back
                || keys.iter().all(|key| ![Space::Archive as u8, Space::History as u8].contains(&key[0]))
        );
        self.pairs.get(keys)
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.pairs.scan(prefix, start, limit)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        self.pairs.write(batch)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Memory {
    ByPartition,
    /// The same, opened anew for every line, to show that the store keeps all it needs.
    Reopened,
    ByKey,
}

struct Case {
    settings: Settings,
    shows_partitions: bool,
    may_look_back: bool,
    memory: Memory,
    filter: Option<Filter<Strict>>,
    by_key: Option<unpartitioned::Filter>,
    next_offsets: HashMap<u32, i64>,
}

impl Case {
    fn filter(&mut self) -> &mut Filter<Strict> {
        let filter = self.filter.get_or_insert_with(|| {
            Filter::open(
                Strict {
                    pairs: MemoryStore::default(),
                    may_look_back: self.may_look_back && self.settings.history_limit() > 0,
                },
                self.settings.clone(),
            )
            .unwrap()
        });
        if self.memory == Memory::Reopened {
            filter.commit(None).unwrap();
            filter.rollback();
        }
        filter
    }

    fn reason(&mut self, record: &Record<'_>) -> Reason {
        if self.memory != Memory::ByKey {
            return self.filter.as_mut().unwrap().judge(record).unwrap().reason;
        }
        let open = || unpartitioned::Filter::new(&self.settings).unwrap();
        let filter = self.by_key.get_or_insert_with(open);
        record.offset.inspect(|&offset| filter.begin_batch(offset..=offset));
        filter.judge(&Record { partition: None, ..*record })
    }

    /// Returns what was found, if that is not what the line says.
    fn step(&mut self, line: &str) -> Option<String> {
        let (options, words): (Vec<_>, Vec<_>) = line.split_whitespace().partition(|word| word.contains('='));
        let differing = |found: u64, expected: &str| Some(found.to_string()).filter(|found| found != expected);
        match words[..] {
            ["window", size] => self.settings.window = size.parse().unwrap(),
            ["history", size] => self.settings.history = size.parse().ok(),
            ["sink", name] => self.settings.sink = Sink::parse(name).unwrap(),
            ["partitions", count] => self.settings.partitions = count.parse().ok(),
            ["reread-depth", depth] => self.settings.reread_depth = depth.parse().unwrap(),
            ["strategy", "full-in-range"] => {
                self.settings.strategy = Strategy::FullInRange(TimeRange::new(100, 200, Some(50)).unwrap())
            }
            ["strategy", name] => self.settings.strategy = Strategy::parse(name, None, None, None).unwrap(),
            ["truncates-by-partition"] => self.settings.truncates_by_partition = true,
            ["sole-filter"] => self.settings.gaps_hide_records = false,
            ["replayed"] => self.settings.delivery = Delivery::Replayed,
            ["no-partitions"] => self.shows_partitions = false,
            ["history-unread"] => self.may_look_back = false,
            ["by-partition"] => {}
            ["replays" | "rewinds" | "remembered", _] if self.memory == Memory::ByKey => {}
            ["gap"] => *self.next_offsets.entry(0).or_default() += 1,
            ["replays", count] => return differing(self.filter().stats().unwrap().counters.replays, count),
            ["remembered", count] => {
                let mut store =
                    self.filter.take().map(|mut it| it.commit(None).map(|()| it.into_store())).unwrap().unwrap();
                return differing(floodmark::dedup::status(&mut store, "default").unwrap()[0].remembered.into(), count);
            }
            ["rewinds", count] => return differing(self.filter().stats().unwrap().counters.rewinds, count),
            [positions, key, row, "->", expected] => return self.judge(&options, positions, key, row, expected),
            _ => panic!("{line:?} is neither a setting nor a record"),
        }
        None
    }

    fn judge(&mut self, options: &[&str], positions: &str, key: &str, row: &str, expected: &str) -> Option<String> {
        let option = |name: &str| options.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        let (commit, positions) =
            positions.split_once(':').map_or((None, positions), |(commit, rest)| (Some(commit), rest));
        let (positions, time_ms) = positions.split_once('@').unwrap_or((positions, "1"));
        let (first, last) = positions.split_once("..").unwrap_or((positions, positions));
        let partition = option("partition").map_or(0, |number| number.parse().unwrap());
        let mut offset =
            option("offset").map_or(Some(*self.next_offsets.entry(partition).or_default()), |it| it.parse().ok());
        let shown = self.shows_partitions.then_some(partition);
        let gtid = option("gtid").map(|number| format!(r#","gtid":"3e11fa47-71ca-11e1-9e33-c80aa9429562:{number}""#));
        let (file, row_number) = (option("file").unwrap_or("1"), option("row").unwrap_or("0"));
        let binlog = format!(r#""file":"binlog.{file}","row":{row_number}{}"#, gtid.unwrap_or_default());
        self.filter();
        let times = option("times").map_or(1, |count| count.parse().unwrap());
        for position in (first.parse().unwrap()..=last.parse().unwrap()).flat_map(|it| [it].repeat(times)) {
            let (key, value) = (
                key.replace('-', "").replace('*', &format!("{position}")),
                value(commit, &binlog, position, time_ms, row),
            );
            let headers = headers((row == "event").then_some(position), option("run"));
            let timestamp_ms = option("at").map(|time| time.parse().unwrap());
            let record = Record {
                partition: shown,
                offset,
                timestamp_ms,
                key: key.as_bytes(),
                value: value.as_bytes(),
                headers: Headers(&headers),
                topic: "",
            };
            let reason = self.reason(&record);
            let wanted = *Reason::ALL.iter().find(|it| it.name() == expected).expect("a reason follows the arrow");
            if reason != wanted && (self.memory != Memory::ByKey || reason.passes() != wanted.passes()) {
                return Some(format!("{} at {position}", reason.name()));
            }
            offset = offset.map(|offset| offset + 1);
        }
        self.next_offsets.extend(offset.map(|offset| (partition, offset)));
        None
    }
}

fn faults_of(text: &str, memory: Memory) -> Option<String> {
    if memory == Memory::ByKey && text.lines().any(|line| line == "by-partition") {
        return None;
    }
    let mut settings = Settings::default();
    (settings.window, settings.partitions, settings.gaps_hide_records) = (100, Some(1), true);
    settings.history = Some(0);
    let mut case = Case {
        settings,
        shows_partitions: true,
        may_look_back: true,
        memory,
        filter: None,
        by_key: None,
        next_offsets: HashMap::new(),
    };
    let mut steps = text.lines().filter(|line| !line.starts_with('#'));
    steps
        .find_map(|line| Some(format!("{}\n  `{line}` gave {} ({memory:?})\n", text.lines().next()?, case.step(line)?)))
}

#[test]
fn every_record_gets_the_reason_written_beside_it() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rules")).unwrap();
    let texts: Vec<_> =
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap().replace("\r\n", "\n")).collect();
    let cases: Vec<_> = texts.iter().flat_map(|text| text.split("\n\n")).collect();
    let memories = [Memory::ByPartition, Memory::Reopened, Memory::ByKey];
    let faults: String = cases.iter().filter_map(|case| memories.iter().find_map(|&it| faults_of(case, it))).collect();
    assert!(cases.len() > 10 && faults.is_empty(), "\n{faults}");
}
