//! Avro in written cases. `tools/bench/tests/avro_oracle.rs` checks the decoder against `apache-avro`.

use floodmark::dedup::{Filter, Reason, Settings};
use floodmark::record::Record;
use floodmark::schemas::{SchemaId, Schemas};
use floodmark::store::MemoryStore;
use serde_json::{Value, json};

fn record(name: &str, fields: &[(&str, Value)]) -> Value {
    let fields: Vec<_> = fields.iter().map(|(name, schema)| json!({"name": name, "type": schema})).collect();
    json!({"type": "record", "name": name, "fields": fields})
}

/// Its values are a row, then `\x14postgresql`, the LSN and `\x02c`.
fn envelope(columns: &[(&str, Value)]) -> Value {
    let source = record("Source", &[("connector", json!("string")), ("lsn", json!("long"))]);
    record("Envelope", &[("after", record("Value", columns)), ("source", source), ("op", json!("string"))])
}

/// Numbers the schemas from 1.
fn supplied(all: &[Value]) -> Schemas {
    let mut schemas = Schemas::new(1 << 20);
    (1..).zip(all).for_each(|(id, schema)| schemas.supply(SchemaId::Number(id), &[&schema.to_string()]).unwrap());
    schemas
}

/// Judges rows of one key, whose schema's id is the value's, each at its LSN.
fn reasons_at(settings: Settings, schemas: &Schemas, rows: &[(u8, &[u8], u8)]) -> Vec<Reason> {
    let mut filter = Filter::open(MemoryStore::default(), settings).unwrap();
    let judge = |&(id, row, lsn): &(u8, &[u8], u8)| {
        let (key, value) =
            ([0, 0, 0, 0, id, 2], [&[0, 0, 0, 0, id], row, b"\x14postgresql", &[2 * lsn], b"\x02c"].concat());
        filter.judge_with(&Record { key: &key, value: &value, ..Record::default() }, schemas).unwrap().reason
    };
    rows.iter().map(judge).collect()
}

/// The same, at one position.
fn reasons(schemas: &Schemas, rows: &[(u8, &[u8])]) -> Vec<Reason> {
    reasons_at(Settings::default(), schemas, &rows.iter().map(|&(id, row)| (id, row, 7)).collect::<Vec<_>>())
}

/// Judges `copy` at the position of `original`, after a later change.
fn reason_of_copy(settings: Settings, schemas: &Schemas, original: (u8, &[u8]), copy: (u8, &[u8])) -> Reason {
    reasons_at(settings, schemas, &[(original.0, original.1, 7), (original.0, original.1, 8), (copy.0, copy.1, 7)])[2]
}

#[test]
fn an_ignored_column_may_differ_in_a_copy() {
    let schemas = supplied(&[envelope(&[("a", json!("int")), ("seen", json!("int"))])]);
    let mut settings = Settings::default();
    settings.identity = settings.identity.ignoring(vec!["/after/seen".parse().unwrap()]).unwrap();
    let reason = |copy| reason_of_copy(settings.clone(), &schemas, (1, &[2, 2]), (1, copy));
    assert_eq!([reason(&[2, 4]), reason(&[4, 2])].map(Reason::passes), [false, true]);
}

#[test]
fn a_copy_is_known_after_its_columns_become_optional_or_gain_a_null() {
    let optional = json!(["null", "int"]);
    let schemas = supplied(&[
        envelope(&[("a", json!("int")), ("b", optional.clone())]),
        envelope(&[("a", optional.clone()), ("b", json!(["long", "null"])), ("added", optional)]),
    ]);
    assert_eq!(
        reason_of_copy(Settings::default(), &schemas, (1, &[10, 2, 12]), (2, &[2, 10, 0, 12, 0])),
        Reason::Repeat
    );
}

#[test]
fn a_copy_is_known_after_an_upgrade_adds_fields_to_the_source() {
    let old = envelope(&[("a", json!("int"))]);
    let mut new = old.clone();
    new["fields"][1]["type"]["fields"].as_array_mut().unwrap().insert(0, json!({"name": "version", "type": "string"}));
    let schemas = supplied(&[old, new]);
    assert_eq!(reason_of_copy(Settings::default(), &schemas, (1, b"\x0a"), (2, b"\x0a\x063.6")), Reason::Repeat);
}

#[test]
fn rows_that_differ_only_in_a_branch_or_in_where_the_null_is_are_different_changes() {
    let schemas = supplied(&[envelope(&[("a", json!(["null", "int", "long"])), ("b", json!(["int", "null"]))])]);
    let rows: [(u8, &[u8]); 5] = [(1, &[2, 8, 2]), (1, &[4, 8, 2]), (1, &[0, 0, 8]), (1, &[0, 2]), (1, &[0, 0, 0])];
    assert_eq!(reasons(&schemas, &rows), [Reason::New; 5]);
}

#[test]
fn an_unknown_id_and_bytes_that_do_not_fit_pass_and_put_their_row_in_doubt() {
    let schemas = supplied(&[envelope(&[("a", json!("int"))])]);
    for (id, row, reason) in [(9, &[2][..], Reason::UnknownSchema), (1, &[2, 2], Reason::Unreadable)] {
        let rows = [(1, &[2][..], 7), (1, &[2], 8), (id, row, 7), (1, &[2], 7)];
        assert_eq!(reasons_at(Settings::default(), &schemas, &rows)[2..], [reason, Reason::InDoubt]);
    }
}

#[test]
fn a_flattened_row_is_read_by_its_added_fields() {
    let schemas = supplied(&[record("Value", &[("a", json!("int")), ("__lsn", json!(["null", "long"]))])]);
    let mut filter = Filter::open(MemoryStore::default(), Settings::default()).unwrap();
    let reasons = [2, 4, 2].map(|lsn| {
        let record = Record { key: b"1", value: &[0, 0, 0, 0, 1, 10, 2, lsn], ..Record::default() };
        filter.judge_with(&record, &schemas).unwrap().reason
    });
    assert_eq!(reasons, [Reason::New, Reason::New, Reason::Repeat]);
}

#[test]
fn recursion_and_false_lengths_are_unreadable() {
    const HUGE: [u8; 9] = [0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f];
    let doubling = (0..40).fold(record("D", &[]), |inner, level| {
        record(&format!("D{level}"), &[("a", inner.clone()), ("b", inner["name"].clone())])
    });
    let cases = [
        (record("Endless", &[("next", json!("Endless"))]), vec![]),
        (record("List", &[("next", json!(["null", "List"]))]), vec![2; 1 << 20]),
        (json!({"type": "array", "items": "null"}), HUGE.into()),
        (json!({"type": "map", "values": "int"}), HUGE.into()),
        (json!("string"), HUGE.into()),
        (json!("bytes"), vec![1]),
        (json!("long"), vec![0xff; 11]),
        (json!({"type": "fixed", "name": "F", "size": u32::MAX}), vec![]),
        (doubling, vec![]),
    ];
    for (column, row) in cases {
        let columns = [("a", column)];
        let schemas = supplied(&[envelope(&columns), record("Flat", &columns)]);
        assert_eq!(reasons(&schemas, &[(1, &row), (2, &row)]), [Reason::Unreadable; 2], "{:.80}", columns[0].1);
    }
}

#[test]
fn a_refused_schema_is_explained_and_counts_as_none() {
    let deep = format!("{}{}", "[".repeat(100), "]".repeat(100));
    let cases = [
        ("", "it is not JSON"),
        (r#""Row""#, r#"it uses the type "Row", which it does not define"#),
        ("7", r#"expected an object with "type", not 7"#),
        (r#"{"type":"fixed","name":"F","size":-1}"#, "expected a size in bytes, not -1"),
        (&deep, "its types are nested more than 48 deep"),
    ];
    for (text, message) in cases {
        let mut schemas = Schemas::new(0);
        let error = schemas.supply(SchemaId::Number(1), &[text]).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
        assert_eq!(reasons(&schemas, &[(1, &[])]), [Reason::UnknownSchema]);
    }
}

#[test]
fn the_oldest_answers_give_way_but_never_the_last_two() {
    let mut schemas = Schemas::new(0);
    (1..=3).for_each(|id| schemas.supply(SchemaId::Number(id), &[r#""int""#]).unwrap());
    let lacks = |id| schemas.lacks_for_value(&Record { value: &[0, 0, 0, 0, id], ..Record::default() }).is_some();
    assert_eq!([1, 2, 3].map(lacks), [true, false, false]);
}

#[test]
fn a_field_that_a_schema_lacks_is_not_taken_from_the_record_before() {
    let usual = envelope(&[("a", json!("int"))]);
    let mut other = usual.clone();
    other["fields"][1]["type"]["fields"][1]["name"] = json!("no_lsn");
    let schemas = supplied(&[usual, other]);
    assert_eq!(reasons(&schemas, &[(1, &[2]), (2, &[4])]), [Reason::New, Reason::NoPosition]);
}
