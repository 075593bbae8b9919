//! A batch as `wit/dedup.wit` lays it out, with 13 words for each record.

use floodmark::packed::{Batch, Malformed, records};
use floodmark::record::{Headers, Record};

#[test]
fn every_part_of_a_record_survives_packing() {
    let record = Record {
        topic: "t",
        partition: Some(3),
        offset: Some(1 << 40),
        timestamp_ms: Some(-5),
        key: b"k",
        value: b"v",
        headers: Headers(b"h"),
    };
    let mut batch = Batch::default();
    batch.push(&record);
    batch.push(&Record::default());
    assert_eq!([batch.get(0), batch.get(1), batch.get(2)], [Some(record), Some(Record::default()), None]);
}

#[test]
fn a_span_outside_the_data_or_a_short_index_is_named() {
    let mut index = [0; 14];
    index[5] = 2;
    assert_eq!(records(b"x", &index).collect::<Vec<_>>(), [Err(Malformed(0)), Err(Malformed(1))]);
}
