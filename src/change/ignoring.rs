//! Takes the places that a user ignores out of a record, so that no later step sees them.

use super::outbox::RUN_HEADER;
use super::{Locator, locator};
use crate::read::json;
use crate::read::record::{Headers, Record};

/// These members show what kind of record a value is, so they stay, as nulls.
const TELLTALES: [&[u8]; 4] = [b"event_count", b"data_collections", b"databaseName", b"specversion"];

/// Room for a record's copy.
#[derive(Debug, Default)]
pub struct Scratch {
    value: Vec<u8>,
    headers: Vec<u8>,
}

impl Scratch {
    /// Returns `record` without the `ignored`. `json` is the record's value, decoded if that is Avro.
    pub fn without<'a>(&'a mut self, ignored: &[Locator], record: &Record<'a>, json: &[u8]) -> Record<'a> {
        let mut record = *record;
        let pointers: Vec<_> = ignored.iter().filter(|it| !it.is_header()).map(Locator::steps).collect();
        self.value.clear();
        if !pointers.is_empty() && !json.is_empty() && copy(json.trim_ascii(), &pointers, 0, &mut self.value).is_some()
        {
            record.value = &self.value;
        }
        if pointers.len() < ignored.len() {
            self.headers.clear();
            // The run's id is in no fingerprint, and the rules need it to see a restart.
            let is_kept = |name| name == RUN_HEADER || !ignored.iter().any(|it| it.header() == Some(name));
            for (name, value) in record.headers.iter().filter(|(name, _)| is_kept(name)) {
                Headers::append(&mut self.headers, name, value);
            }
            record.headers = Headers(&self.headers);
        }
        record
    }
}

/// Bounds how often a pointer is followed into a wrapper or a string without using up a step.
const MAX_DEPTH: usize = 2 * locator::MAX_STEPS;

/// Appends `json` without what the `pointers` point at. Returns nothing if a pointer leads into bad JSON.
fn copy(json: &[u8], pointers: &[&[String]], depth: usize, out: &mut Vec<u8>) -> Option<()> {
    match json {
        _ if pointers.is_empty() || depth > MAX_DEPTH => out.extend_from_slice(json),
        [b'{', ..] => copy_object(json, pointers, depth, out)?,
        [b'[', ..] => copy_array(json, pointers, depth, out)?,
        // MongoDB's documents, and an outbox's payloads, are JSON inside a string.
        [b'"', b'{', ..] => {
            let (mut inner, mut kept) = (Vec::new(), Vec::new());
            json::unescape(json, 0, &mut inner).filter(|&end| end == json.len())?;
            match copy(&inner, pointers, depth + 1, &mut kept).and_then(|()| str::from_utf8(&kept).ok()) {
                Some(text) => serde_json::to_writer(out, text).ok()?,
                None => out.extend_from_slice(json),
            }
        }
        _ if depth == 0 => return None,
        _ => out.extend_from_slice(json),
    }
    Some(())
}

fn copy_object(json: &[u8], pointers: &[&[String]], depth: usize, out: &mut Vec<u8>) -> Option<()> {
    let members = json::all_members(json)?;
    let is_wrapper = matches!(members[..], [(b"schema", _), (b"payload", _)] | [(b"payload", _), (b"schema", _)]);
    out.push(b'{');
    for (name, value) in members {
        let mut inner = below(pointers, |step| locator::spells(name, step));
        let is_ignored = inner.iter().any(|steps| steps.is_empty());
        if is_ignored && !TELLTALES.contains(&name) {
            continue;
        }
        if is_wrapper && name == b"payload" {
            inner.extend(pointers);
        }
        [b"\"", name, b"\":"].into_iter().for_each(|part| out.extend_from_slice(part));
        copy(if is_ignored { b"null" } else { value }, &inner, depth + 1, out)?;
        out.push(b',');
    }
    close(out, b'}');
    Some(())
}

/// An ignored element becomes null, so that the others keep their places.
fn copy_array(json: &[u8], pointers: &[&[String]], depth: usize, out: &mut Vec<u8>) -> Option<()> {
    let mut numbers = 0usize..;
    out.push(b'[');
    let end = json::elements(json, 0, |at| {
        let (end, number) = (json::skip_value(json, at)?, numbers.next());
        let inner = below(pointers, |step| step.parse().ok() == number);
        copy(
            if inner.iter().any(|steps| steps.is_empty()) { b"null" } else { &json[at..end] },
            &inner,
            depth + 1,
            out,
        )?;
        out.push(b',');
        Some(end)
    })?;
    close(out, b']');
    (end == json.len()).then_some(())
}

/// Returns the rest of each pointer whose first step is taken.
fn below<'a>(pointers: &[&'a [String]], is_taken: impl Fn(&str) -> bool) -> Vec<&'a [String]> {
    pointers.iter().filter_map(|steps| steps.split_first()).filter(|(step, _)| is_taken(step)).map(|it| it.1).collect()
}

fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}
