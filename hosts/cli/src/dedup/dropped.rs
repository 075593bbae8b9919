//! The log of `--dropped`: one JSON line for each record that was dropped.

use std::borrow::Cow;

use anyhow::Result;
use floodmark_host::dedup::Verdict;
use serde::Serialize;

use crate::input::Chunk;

/// How each line of the log begins.
pub const SIGNATURE: &[u8] = br#"{"line":"#;

#[derive(Serialize)]
struct Drop<'a> {
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    reason: &'static str,
    topic: &'a str,
    partition: Option<u32>,
    offset: Option<i64>,
    repeats: Option<Original>,
    record: Cow<'a, str>,
}

/// The record with which the change last passed: by its offset or, in a dump without offsets, by its line.
#[derive(Serialize)]
struct Original {
    partition: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
}

/// `file` is the input's name, in a run that has several.
pub fn log_of(chunk: &Chunk, file: Option<&str>, verdicts: &[Verdict]) -> Result<Vec<u8>> {
    let mut log = Vec::new();
    for (number, verdict) in verdicts.iter().enumerate().filter(|(_, verdict)| !verdict.passes()) {
        let (record, place) = (chunk.dump.batch.get(number).unwrap_or_default(), &chunk.dump.places[number]);
        let drop = Drop {
            line: place.line,
            file,
            reason: verdict.reason.name(),
            topic: record.topic,
            partition: record.partition,
            offset: record.offset.filter(|&offset| offset >= 0),
            repeats: verdict.original.map(|original| Original {
                partition: original.partition,
                offset: original.offset.filter(|&offset| offset >= 0),
                line: original.offset.filter(|&offset| offset < 0).map(i64::unsigned_abs),
            }),
            record: String::from_utf8_lossy(chunk.text()[place.span.clone()].trim_ascii_end()),
        };
        serde_json::to_writer(&mut log, &drop)?;
        log.push(b'\n');
    }
    Ok(log)
}
