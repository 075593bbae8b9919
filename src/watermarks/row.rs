//! A row's columns, and whether they can be believed.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{KeyValue, Partition, lines};
use crate::read::envelope::without_branch;
use crate::read::json;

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

    /// Says whether one of `columns` is null.
    pub fn has_null(&self, columns: &[String]) -> bool {
        columns.iter().any(|name| self.0.get(name).is_some_and(|value| plain(value) == "null"))
    }

    /// Says whether all of `columns` are in the key, which even a padded row holds. Any other value may be a default.
    pub fn has_in_key(&self, columns: &[String], key: &[u8]) -> bool {
        let key = Self::of_whole(key).map(|key| key.0).unwrap_or_default();
        columns.iter().all(|name| key.contains_key(name) && self.has_value(name))
    }

    /// Says whether an update's old row shows more than a key: `columns`, and another that the update has kept.
    pub fn looks_whole_beside(&self, new: &Self, columns: &[String], key: &[u8]) -> bool {
        let key = Self::of_whole(key).map(|key| key.0).unwrap_or_default();
        let is_kept = |name: &String| self.0.get(name).map(|it| it.get()) == new.0.get(name).map(|it| it.get());
        let mut others = self.0.keys().filter(|&name| !columns.contains(name) && !key.contains_key(name));
        columns.iter().all(|name| self.has_value(name)) && others.any(|name| self.has_value(name) && is_kept(name))
    }

    fn has_value(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| !is_padding(plain(value)))
    }
}

fn is_padding(json: &str) -> bool {
    // A struct, such as a `numeric` without a scale, is padded member by member.
    let members = json::all_members(json.as_bytes()).unwrap_or_default();
    let is_plain_padding = |json: &str| {
        PADDING.contains(&json)
            || json.trim_matches(['"', '0', '.', ':', '-', 'Z']).is_empty()
            || json.starts_with("\"1970-01-01")
    };
    is_plain_padding(json)
        || !members.is_empty() && members.iter().all(|(_, value)| str::from_utf8(value).is_ok_and(is_plain_padding))
}

fn plain(value: &RawValue) -> &str {
    str::from_utf8(without_branch(value.get().as_bytes())).unwrap_or_default()
}
