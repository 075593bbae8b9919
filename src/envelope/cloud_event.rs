//! Debezium's CloudEvents, whose attributes are the fields of `source` and whose `data` holds the rows.

use super::Form;
use super::field::Field;
use super::outline::{Members, Outliner};

const PREFIX: &str = "iodebezium";

impl<'a> Outliner<'a> {
    pub(super) fn is_cloud_event(members: &Members<'a>) -> bool {
        members.has_all(&["specversion", "data", "iodebeziumop"])
    }

    /// `id` is neither unique nor stable, and is not read.
    pub(super) fn cloud_event(&mut self, members: &Members<'a>) -> Option<Form> {
        let mut has_rows = false;
        for (name, json) in &members.0 {
            match name.strip_prefix(PREFIX) {
                Some("op") => self.leaf(json, Some(Field::Op), false),
                Some(attribute) => self.leaf(json, Field::of_attribute(attribute), false),
                None if name == "data" => has_rows = self.data(json, true)?,
                None => self.leaf(json, None, name == "type" || name == "source"),
            }
        }
        Some(if has_rows { Form::Envelope } else { Form::Other })
    }

    /// Returns whether it has found what the change did.
    fn data(&mut self, json: &'a str, may_have_schema: bool) -> Option<bool> {
        if !json.starts_with('{') {
            // Avro, as Base64.
            self.leaf(json, Some(Field::After), true);
            return Some(true);
        }
        let (members, mut has_rows): (Members<'a>, _) = (serde_json::from_str(json).ok()?, false);
        for (name, json) in &members.0 {
            if name == "payload" && may_have_schema && members.has_all(&["schema"]) {
                has_rows |= self.data(json, false)?;
            } else if name == "schema" && may_have_schema {
                self.leaf(json, Some(Field::WrappingSchema), false);
            } else {
                let field = Field::of_envelope(name).filter(|field| field.is_row());
                has_rows |= field.is_some();
                self.leaf(json, field, false);
            }
        }
        Some(has_rows)
    }
}
