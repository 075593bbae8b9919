//! Writes an Avro value as `JsonConverter` would have: a union as its branch, and bytes as Base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::cursor::Cursor;
use super::plan::{Plan, Type, TypeId};
use crate::read::json::number;

/// Returns nothing if `body` does not fit the plan, or `json` would grow past about `max_bytes`.
pub fn write(plan: &Plan, body: &[u8], json: &mut Vec<u8>, max_bytes: usize) -> Option<()> {
    let mut cursor = Cursor::new(plan, body);
    Writer { json, max_bytes }.value(&mut cursor, plan.root)?;
    cursor.finish()
}

/// Writes an envelope as [`write`] does, without `before` and `after`.
pub fn write_without_rows(plan: &Plan, body: &[u8], json: &mut Vec<u8>, max_bytes: usize) -> Option<()> {
    let Type::Record(fields) = plan.get(plan.root) else { return None };
    let mut writer = Writer { json, max_bytes };
    writer.json.push(b'{');
    Cursor::new(plan, body).fields(fields, |cursor, field| match plan.name(field) {
        "before" | "after" => cursor.resolve(plan.get(field.of)).and_then(|row| cursor.skip(row)),
        name => writer.name(name).and_then(|()| writer.member(cursor, field.of)),
    })?;
    writer.close(b'}');
    Some(())
}

struct Writer<'a> {
    json: &'a mut Vec<u8>,
    max_bytes: usize,
}

impl Writer<'_> {
    fn value(&mut self, cursor: &mut Cursor<'_>, id: TypeId) -> Option<()> {
        let plan = cursor.plan;
        self.make_room(0)?;
        match cursor.resolve(plan.get(id))? {
            Type::Null => self.json.extend(b"null"),
            Type::Integer => number::write(cursor.integer()?, self.json),
            Type::Boolean => serde_json::to_writer(&mut *self.json, &cursor.boolean()?).ok()?,
            Type::Float => self.float(f32::from_le_bytes(*cursor.take(4)?.first_chunk()?))?,
            Type::Double => self.float(f64::from_le_bytes(*cursor.take(8)?.first_chunk()?))?,
            Type::String => self.string(cursor.counted()?)?,
            Type::Bytes => self.base64(cursor.counted()?)?,
            Type::Fixed(size) => self.base64(cursor.take(size as usize)?)?,
            Type::Enum(symbols) => self.name(plan.name(cursor.choice(symbols)?))?,
            Type::Array(item) => {
                self.json.push(b'[');
                cursor.items(|cursor| self.item(cursor, item))?;
                self.close(b']');
            }
            Type::Map(item) => {
                self.json.push(b'{');
                cursor.items(|cursor| self.string(cursor.counted()?).and_then(|()| self.member(cursor, item)))?;
                self.close(b'}');
            }
            Type::Record(fields) => {
                self.json.push(b'{');
                cursor
                    .fields(fields, |cursor, it| self.name(plan.name(it)).and_then(|()| self.member(cursor, it.of)))?;
                self.close(b'}');
            }
            Type::Union(_) => return None,
        }
        Some(())
    }

    fn member(&mut self, cursor: &mut Cursor<'_>, id: TypeId) -> Option<()> {
        self.json.push(b':');
        self.item(cursor, id)
    }

    fn item(&mut self, cursor: &mut Cursor<'_>, id: TypeId) -> Option<()> {
        self.value(cursor, id).map(|()| self.json.push(b','))
    }

    fn close(&mut self, bracket: u8) {
        self.json.pop_if(|last| *last == b',');
        self.json.push(bracket);
    }

    /// JSON has no number for NaN or an infinity, and null would make them one value.
    fn float(&mut self, number: impl Into<f64> + serde::Serialize + Copy) -> Option<()> {
        match number.into() {
            wide if wide.is_finite() => serde_json::to_writer(&mut *self.json, &number).ok(),
            f64::INFINITY => self.name("Infinity"),
            f64::NEG_INFINITY => self.name("-Infinity"),
            _ => self.name("NaN"),
        }
    }

    fn string(&mut self, bytes: &[u8]) -> Option<()> {
        self.make_room(bytes.len())?;
        serde_json::to_writer(&mut *self.json, str::from_utf8(bytes).ok()?).ok()?;
        self.make_room(0)
    }

    fn base64(&mut self, bytes: &[u8]) -> Option<()> {
        let length = base64::encoded_len(bytes.len(), true)?;
        self.make_room(length)?;
        let start = self.json.len() + 1;
        self.json.resize(start + length + 1, b'"');
        STANDARD.encode_slice(bytes, &mut self.json[start..start + length]).ok().map(drop)
    }

    /// Writes text that needs no escaping.
    fn name(&mut self, name: &str) -> Option<()> {
        self.make_room(name.len())?;
        self.json.push(b'"');
        self.json.extend(name.as_bytes());
        self.json.push(b'"');
        Some(())
    }

    fn make_room(&self, bytes: usize) -> Option<()> {
        (self.json.len().saturating_add(bytes) <= self.max_bytes).then_some(())
    }
}
