//! Promise 2: the rule in its plainest form, over the truth, and more doubtful than a filter needs to be.
//!
//! It follows the output, and objects where a record passed that was plainly a repeat: the same occurrence of its
//! look had passed within the window, and since then nothing had passed for its key that was not plainly new.

use std::collections::HashMap;

use floodmark::dedup::{Settings, Strategy};

use super::{Promise, Violation};
use crate::{Delivered, Effect, Form, Place, Stream};

/// Visits up to this long are never given up to make room for others.
const SHORT_VISIT: usize = 16;

/// Counts the records that have passed.
type Clock = usize;

/// A look, and which of its occurrences in a visit.
type Name = (usize, usize);

#[derive(Default)]
struct Partition {
    visit: Visit,
    highest: Option<(Place, u64)>,
    /// When each name last passed.
    passed: HashMap<Name, Clock>,
    /// The last change that passed for each key.
    last_passed: HashMap<Option<u32>, Name>,
    /// When something doubtful last passed for each key (and where), for any key, and for all keys.
    doubts: HashMap<Option<u32>, (Clock, Option<Place>)>,
    stirred: Clock,
    all_in_doubt: Clock,
    /// For each key, the look of its last change, that change's occurrence, and whether it was plainly new.
    last: HashMap<Option<u32>, (usize, usize, bool)>,
}

#[derive(Default)]
struct Visit {
    place: Option<Place>,
    is_above_all: bool,
    is_from_below: bool,
    time_ms: Option<u64>,
    has_mixed_times: bool,
    headers: Option<Vec<u8>>,
    /// Another run of the connector has come in it. A filter may count afresh from there, so no count is plain.
    has_mixed_runs: bool,
    length: usize,
    counts: HashMap<usize, usize>,
}

pub fn check(stream: &Stream, settings: &Settings, output: &[usize]) -> Result<usize, Violation> {
    // When a rewind starts a new mark is the filter's own choice.
    if stream.has_rewound && matches!(settings.strategy, Strategy::Ordered | Strategy::FullInRange(_)) {
        return Ok(0);
    }
    let mut partitions: Vec<Partition> = (0..stream.lanes).map(|_| Partition::default()).collect();
    let (mut now, mut required) = (1, 0);
    let below_the_mark = stream.below_the_mark(&settings.strategy);
    for ((record, has_passed), is_below_mark) in stream.records.iter().zip(stream.passed(output)).zip(below_the_mark) {
        let partition = &mut partitions[record.truth.lane];
        let (occurrence, is_new) = partition.count(stream, record);
        let name = (record.truth.look, occurrence.unwrap_or(0));
        let earlier = occurrence.and(partition.passed.get(&name).copied());
        let is_remembered = |then: Clock| match settings.strategy {
            Strategy::Window => now - then <= settings.window as usize,
            Strategy::Ordered => now - then <= settings.window as usize && record.truth.form != Form::Marker,
            Strategy::Full => true,
            Strategy::FullInRange(range) => range.pad_start_ms() <= 0 && record.timestamp_ms <= range.end_ms(),
            Strategy::None => false,
        };
        let is_proven =
            earlier.is_some_and(|then| is_remembered(then) && partition.proves(stream, settings, record, name, then));
        if is_proven || is_below_mark {
            if has_passed {
                return Promise::NoProvableRepeats.broken(format!("{record} passed"));
            }
            required += 1;
        }
        if has_passed {
            partition.note_pass(stream, settings, record, name, is_new, now);
            now += 1;
        }
    }
    Ok(required)
}

impl Partition {
    /// Returns which occurrence of its look a record is, if it has a name, and whether it is plainly new.
    fn count(&mut self, stream: &Stream, record: &Delivered) -> (Option<usize>, bool) {
        let truth = &record.truth;
        let last = self.last.get(&truth.key).copied();
        let can_follow_itself = match truth.form {
            Form::Nameless => return (None, false),
            Form::Marker => return (Some(1), true),
            Form::Tombstone => return last.map_or((None, false), |(_, occurrence, is_new)| (Some(occurrence), is_new)),
            Form::Change { can_follow_itself } => can_follow_itself || truth.key.is_none() || stream.keys_not_unique,
        };
        self.move_to(stream, truth.place);
        let count = self.visit.counts.entry(truth.look).or_default();
        let is_first = *count == 0;
        let is_again =
            truth.effect == Effect::Clear || !can_follow_itself && last.is_some_and(|last| last.0 == truth.look);
        *count += usize::from(is_first || !is_again);
        self.visit.length += 1;
        self.visit.has_mixed_times |= *self.visit.time_ms.get_or_insert(truth.time_ms) != truth.time_ms;
        self.visit.has_mixed_runs |=
            *self.visit.headers.get_or_insert_with(|| record.headers.clone()) != record.headers;
        let is_new = is_first && self.visit.is_above_all && !self.visit.has_mixed_times;
        self.last.insert(truth.key, (truth.look, *count, is_new));
        (Some(*count), is_new)
    }

    fn move_to(&mut self, stream: &Stream, place: Place) {
        if self.visit.place.is_some_and(|own| own.address == place.address) {
            return;
        }
        let trusts_commits = !stream.hides_commits && !stream.has_rewound;
        let is_above = |other: Place, address| other < place && (address < place.address || trusts_commits);
        self.visit = Visit {
            place: Some(place),
            is_above_all: self.highest.is_some_and(|(highest, address)| is_above(highest, address)),
            is_from_below: self.visit.place.is_some_and(|own| is_above(own, own.address)),
            ..Visit::default()
        };
        let (highest, address) = self.highest.unwrap_or_default();
        self.highest = Some((highest.max(place), address.max(place.address)));
    }

    fn may_be_uncounted(&self, stream: &Stream, settings: &Settings) -> bool {
        let window = settings.window as usize;
        self.visit.length > window.min(SHORT_VISIT) && window < stream.records.len()
    }

    /// Says whether nothing stands in the way of dropping a record that passed `then`.
    fn proves(&self, stream: &Stream, settings: &Settings, record: &Delivered, name: Name, then: Clock) -> bool {
        let truth = &record.truth;
        // The output and this visit disagree on the order of the key's changes, so a twin may have been miscounted.
        let is_overtaken = |last: &Name| *last != name && self.visit.counts.get(&last.0) >= Some(&last.1);
        let doubt = match truth.key {
            _ if truth.form == Form::Marker => 0,
            _ if truth.effect == Effect::Clear => self.stirred,
            _ if self.may_be_dealt_afresh(record) || self.visit.has_mixed_runs => return false,
            None => self.all_in_doubt,
            key if self.last_passed.get(&key).is_some_and(is_overtaken) => return false,
            key => self.doubts.get(&key).map_or(0, |doubt| doubt.0).max(self.all_in_doubt),
        };
        then >= doubt && !self.may_be_uncounted(stream, settings)
    }

    fn may_be_dealt_afresh(&self, record: &Delivered) -> bool {
        record.truth.key.is_none() && record.topic.partitions > 1 && !self.visit.is_from_below
    }

    fn note_pass(
        &mut self,
        stream: &Stream,
        settings: &Settings,
        record: &Delivered,
        name: Name,
        is_new: bool,
        now: Clock,
    ) {
        let is_counted = !self.may_be_uncounted(stream, settings);
        if is_counted && !self.visit.has_mixed_runs && !self.may_be_dealt_afresh(record) {
            self.passed.insert(name, now);
        }
        if matches!(record.truth.form, Form::Change { .. }) {
            self.last_passed.insert(record.truth.key, name);
        }
        if !is_new || !is_counted {
            self.doubts.insert(record.truth.key, (now, self.visit.place));
            self.stirred = now;
            if record.truth.effect == Effect::Clear {
                self.all_in_doubt = now;
            }
        } else if !stream.has_rewound && self.doubts.get(&record.truth.key).is_some_and(|it| it.1 != self.visit.place) {
            self.doubts.remove(&record.truth.key);
        }
    }
}
