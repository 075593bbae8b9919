//! The dedup rules, as the cases in `tests/rules/`.
//!
//! A case begins with `# its title`, which may be followed by `window N`, `partitions N` or `keys-not-unique`.
//! Each other line is a record of one partition, and the reason that it must get:
//!
//! ```text
//! POSITION[@TIME] KEY ROW -> REASON
//! ```
//!
//! A KEY of `-` is none. ROW is any word, or `delete`, `tombstone`, `truncate` or `unreadable`.
//! A line that says `gap` skips an offset, whose record another filter has judged.

use std::fs;

use floodmark::dedup::{Filter, Settings};
use floodmark::record::Record;
use floodmark::store::MemoryStore;

fn value(position: &str, row: &str) -> String {
    let (pos, time_ms) = position.split_once('@').unwrap_or((position, "1"));
    let op = match row {
        "tombstone" => return String::new(),
        "unreadable" => return "?".into(),
        "delete" => 'd',
        "truncate" => 't',
        _ => 'u',
    };
    let source = format!(r#"{{"connector":"mysql","file":"binlog.1","pos":{pos},"ts_ms":{time_ms}}}"#);
    format!(r#"{{"after":{{"v":"{row}"}},"source":{source},"op":"{op}"}}"#)
}

/// Opens the filter anew for every record, so that each case also shows that the store keeps all it needs.
fn run(case: &str) {
    let (mut store, mut settings, mut partitions) = (MemoryStore::default(), Settings::default(), 1);
    (settings.window, settings.gaps_hide_records) = (100, true);
    let mut offsets = 0..;
    for (number, line) in case.lines().enumerate().filter(|(_, line)| !line.starts_with('#')) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["window", size] => settings.window = size.parse().unwrap(),
            ["partitions", count] => partitions = count.parse().unwrap(),
            ["keys-not-unique"] => settings.keys_not_unique = true,
            ["gap"] => _ = offsets.next(),
            [position, key, row, "->", expected] => {
                let mut filter = Filter::open(store, settings.clone()).unwrap();
                filter.set_partition_count("", partitions);
                let (key, value) = (key.trim_matches('-').as_bytes(), value(position, row));
                let record = Record {
                    partition: Some(0),
                    offset: offsets.next(),
                    key,
                    value: value.as_bytes(),
                    ..Record::default()
                };
                assert_eq!(filter.judge(&record).unwrap().reason.name(), expected, "line {} of\n{case}", number + 1);
                filter.commit(None).unwrap();
                store = filter.into_store();
            }
            _ => panic!("{line:?} is neither a setting nor a record"),
        }
    }
}

#[test]
fn every_record_gets_the_reason_written_beside_it() {
    let mut cases = 0;
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rules")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap().replace("\r\n", "\n");
        cases += text.split("\n\n").map(run).count();
    }
    assert!(cases > 10);
}
