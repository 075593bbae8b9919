//! A steady stream of PostgreSQL's records, of any length. The Fluvio tests include this file too.

/// Returns the value of an insert at `lsn`, with this JSON in its row's column `note`.
pub fn insert(lsn: u64, note: &str) -> String {
    let (time_ms, commit) = (1_700_000_000_000 + lsn, lsn - 1);
    format!(
        concat!(
            r#"{{"before":null,"after":{{"id":{lsn},"region":"eu","amount":"120.50","status":"open","note":{note}}},"#,
            r#""source":{{"version":"3.6.1.Final","connector":"postgresql","name":"shop","ts_ms":{time_ms},"#,
            r#""snapshot":"false","db":"shop","sequence":"[\"{commit}\",\"{lsn}\"]","ts_us":{time_ms}000,"#,
            r#""ts_ns":{time_ms}000000,"schema":"public","table":"orders","txId":{commit},"lsn":{lsn},"xmin":null,"#,
            r#""origin":null,"origin_lsn":null}},"transaction":null,"op":"c","ts_ms":{time_ms},"#,
            r#""ts_us":{time_ms}000,"ts_ns":{time_ms}000000}}"#,
        ),
        lsn = lsn,
        note = note,
        time_ms = time_ms,
        commit = commit,
    )
}

/// Returns the key and the value at `offset`, and whether they are a repeat. Of every 10,000, the last 1,000 are.
pub fn steady(offset: u64) -> (String, String, bool) {
    let is_repeat = offset % 10_000 >= 9_000;
    let lsn = 24_000_000 + if is_repeat { offset - 1_000 } else { offset };
    (format!(r#"{{"id":{lsn}}}"#), insert(lsn, r#""Leave it at the door, and ring twice.""#), is_repeat)
}
