//! Promise 2 without a model: where nothing stands in the way of proof, no repeat at all may pass.

use std::collections::{HashMap, HashSet};

use floodmark::dedup::{Settings, Strategy};

use super::{Promise, Violation};
use crate::{Effect, Form, Stream};

/// Returns the number of repeats, if the stream is plain.
pub fn check(stream: &Stream, settings: &Settings, output: &[usize]) -> Result<usize, Violation> {
    let is_ample = matches!(settings.strategy, Strategy::Window | Strategy::Full)
        && settings.window as usize >= stream.records.len();
    if !is_ample || !is_plain(stream) {
        return Ok(0);
    }
    let mut passed = HashSet::new();
    match output.iter().map(|&number| &stream.records[number]).find(|record| !passed.insert(record.truth.change)) {
        Some(record) => Promise::NoProvableRepeats.broken(format!("{record} passed again in a plain stream")),
        None => Ok(stream.repeats_among(0..stream.records.len())),
    }
}

/// Says whether it is read from its start, and each change has one name, one partition, and nothing like a twin.
fn is_plain(stream: &Stream) -> bool {
    if stream.has_rewound || stream.is_joined_late || !stream.shows_offsets {
        return false;
    }
    let mut visits = vec![(0, HashSet::new()); stream.lanes];
    let mut looks = HashMap::new();
    stream.records.iter().filter(|record| !record.truth.is_reread).all(|record| {
        let truth = &record.truth;
        let (address, met) = &mut visits[truth.lane];
        if matches!(truth.form, Form::Change { .. }) && std::mem::replace(address, truth.place.address) != *address {
            met.clear();
        }
        // A replay that starts inside a position sends what a twin would be.
        let is_like_twin = truth.twins != truth.change || truth.form != Form::Marker && !met.insert(truth.look);
        let has_home = match truth.effect {
            // One that is first met on a second visit to its position could be a misdated copy.
            Effect::Clear => record.topic.partitions == 1 && met.len() == 1,
            _ => truth.form == Form::Marker || truth.key.is_some() && !record.topic.has_grown,
        };
        let has_one_name = !matches!(truth.form, Form::Nameless | Form::BareDelete)
            && *looks.entry(truth.change).or_insert(truth.look) == truth.look;
        has_home && has_one_name && !is_like_twin
    })
}
