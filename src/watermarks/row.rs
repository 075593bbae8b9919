//! A row's columns, and whether they can be believed.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{KeyValue, Partition, lines};
use crate::envelope::{Field, FlatMember, without_branch};
use crate::json;

/// What Debezium writes for a large value that the log left out: as text, and as Base64.
const UNAVAILABLE: [&str; 2] = ["__debezium_unavailable_value", "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="];

/// What Debezium writes in a column that the log left out, by its type, if the column has no default.
/// Zeros, empty text and the start of 1970 are padding too.
const PADDING: [&str; 6] = ["null", "false", r#""AA==""#, r#""{}""#, "[]", "{}"];

/// Each column's value, as it was written.
pub struct Row(BTreeMap<String, Box<RawValue>>);

impl Row {
    /// Reads an object or, as MongoDB gives it, a string that holds one.
    pub fn of(json: &[u8]) -> Option<Self> {
        // Avro, printed as JSON, puts a row inside the name of its type.
        let json = match json::only_member(json) {
            Some((name, row @ [b'{', ..])) if name == b"Value" || name.ends_with(b".Value") => row,
            _ => without_branch(json),
        };
        match serde_json::from_slice::<String>(json) {
            Ok(document) => serde_json::from_str(&document).ok().map(Self),
            Err(_) => serde_json::from_slice(json).ok().map(Self),
        }
    }

    /// Reads a record's whole key or value, with or without a schema around it.
    pub fn of_whole(json: &[u8]) -> Option<Self> {
        let row = Self::of(json)?;
        match row.0.get("payload") {
            Some(payload) if row.0.len() == 2 && row.0.contains_key("schema") => Self::of(payload.get().as_bytes()),
            _ => Some(row),
        }
    }

    /// Returns nothing unless each of `columns` holds a key value.
    pub fn partition(&self, columns: &[String]) -> Option<Partition> {
        let is_available = |value: &KeyValue| !matches!(value, KeyValue::Text(text) if UNAVAILABLE.contains(&&**text));
        let values = columns.iter().map(|name| lines::parse_key_value(plain(self.0.get(name)?)).filter(is_available));
        values.collect::<Option<_>>().filter(super::is_within_limit)
    }

    /// Says whether this old row may be only its key, with made-up values in `columns`.
    pub fn may_be_padded(&self, columns: &[String], key: &[u8]) -> bool {
        let key = Self::of_whole(key).map(|key| key.0).unwrap_or_default();
        let is_padding = |value: &RawValue| {
            let json = plain(value);
            let is_zero = json.trim_matches(['"', '0', '.']).is_empty();
            PADDING.contains(&json) || is_zero || json.starts_with("\"1970-01-01")
        };
        // A column's default is padding too, and only the rest of the row can show that.
        let rest: Vec<_> = (self.0.iter())
            .filter(|&(name, _)| !columns.contains(name) && !key.contains_key(name))
            .filter(|&(name, _)| Field::of_flat(name) == FlatMember::Column)
            .collect();
        let is_rest_padding = !rest.is_empty() && rest.iter().all(|(_, value)| is_padding(value));
        columns.iter().any(|name| {
            self.0.get(name).is_none_or(|value| is_padding(value)) || is_rest_padding && !key.contains_key(name)
        })
    }
}

fn plain(value: &RawValue) -> &str {
    str::from_utf8(without_branch(value.get().as_bytes())).unwrap_or_default()
}
