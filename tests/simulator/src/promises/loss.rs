//! Promise 1. Twins cannot be told apart, so as many records of each set of twins must come out as there were changes.

use std::collections::{HashMap, HashSet};

use super::{Promise, Violation};
use crate::{Delivered, Effect, Form, Stream};

/// What makes two outputs one record, which then stands for no more than itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Same {
    Offset,
    /// The filter goes by no offsets, so a record that the stream has again is a twin like any other.
    Number,
    /// Nor can it know one that its host reads again.
    Nothing,
}

/// A change may be lost if any of its records is `forfeit`.
pub fn check(stream: &Stream, output: &[usize], forfeit: &[bool], same: Same) -> Result<(), Violation> {
    // Without offsets, a tombstone that is read again goes by whichever delete came last for its key.
    let kind = |record: &Delivered| match record.truth.form {
        Form::Tombstone | Form::Nameless if same != Same::Offset && record.value.is_empty() => {
            // A copy without a key may be dealt to another partition.
            Err((
                record.truth.lane - if record.truth.key.is_none() { record.partition as usize } else { 0 },
                record.truth.key,
            ))
        }
        _ => Ok(record.truth.twins),
    };
    let mut written = HashMap::<_, usize>::new();
    let mut places = HashSet::new();
    for (number, record) in output.iter().map(|&number| (number, &stream.records[number])) {
        let place = (record.truth.lane, if same == Same::Offset { record.offset } else { number as i64 });
        *written.entry(kind(record)).or_default() += usize::from(places.insert(place) || same == Same::Nothing);
    }
    let forfeits = stream.records.iter().zip(forfeit).filter(|(_, is_forfeit)| **is_forfeit);
    let mut settled: HashSet<usize> = forfeits.map(|(record, _)| record.truth.change).collect();
    // A tombstone goes with its delete, even if the reader has gone back between the two.
    let tombstones = stream.records.iter().filter(|it| it.truth.form == Form::Tombstone).map(|it| it.truth.change);
    settled.extend(Vec::from_iter(tombstones.filter(|tombstone| settled.contains(&(tombstone - 1)))));
    // A reader that goes back from a delete to a lone tombstone of its key gives the very records of that delete's own.
    let mut last_effects = HashMap::new();
    for record in stream.records.iter().filter(|_| same != Same::Offset) {
        let effect = (!record.value.is_empty()).then_some(record.truth.effect);
        let follows_delete =
            last_effects.insert((record.truth.lane, record.truth.key), effect) == Some(Some(Effect::Remove));
        settled.extend(
            (follows_delete && effect.is_none() && record.truth.form == Form::Nameless).then_some(record.truth.change),
        );
    }
    for record in stream.records.iter().filter(|record| settled.insert(record.truth.change)) {
        match written.get_mut(&kind(record)) {
            Some(count @ 1..) => *count -= 1,
            _ => return Promise::NoLoss.broken(format!("nothing came out for {record}")),
        }
    }
    Ok(())
}

pub fn check_all_pass(stream: &Stream, output: &[usize]) -> Result<(), Violation> {
    match stream.passed(output).iter().position(|passed| !passed) {
        Some(number) => Promise::NoLoss.broken(format!("{} was dropped", stream.records[number])),
        None => Ok(()),
    }
}
