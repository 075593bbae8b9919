//! The model's count of how often each look has come while a partition stays at one position.

use std::collections::{HashMap, HashSet};

use floodmark::dedup::Strategy;

use super::repeats::Terms;
use super::{Excuse, topic};
use crate::{Delivered, Effect, Form, Place, Stream};

/// Visits up to this long are never given up to make room for others.
const SHORT_VISIT: usize = 16;

/// A look, and which of its occurrences in a visit.
pub type Name = (usize, usize);

/// A partition's present visit, and what it must know of the earlier ones.
#[derive(Default)]
pub struct Visit {
    stay: Stay,
    highest: Option<(Place, u64)>,
    keys: HashMap<Option<u32>, LastChange>,
    /// The batch in hand has shown the partition move.
    has_moved_in_batch: bool,
    has_change_in_batch: bool,
    /// The last record, if it can name a bare delete that follows it.
    predecessor: Option<Predecessor>,
    /// Where each run was first seen.
    first_addresses: HashMap<u32, u64>,
    latest_time_ms: u64,
    /// For a reader that joined late, a change up to this time may precede a bare delete that has passed.
    unseen_until_ms: u64,
    /// The look of each bare delete, by its predecessor's look and its key.
    bare_looks: HashMap<(usize, u32), usize>,
}

#[derive(Clone, Copy)]
struct Predecessor {
    look: usize,
    run: u32,
    offset: i64,
    is_new: bool,
}

#[derive(Default)]
struct Stay {
    place: Option<Place>,
    is_above_all: bool,
    is_from_below: bool,
    /// The run of the change before it.
    entered_by: Option<u32>,
    last_run: Option<u32>,
    time_ms: Option<u64>,
    has_mixed_times: bool,
    run: Option<u32>,
    has_mixed_runs: bool,
    /// A run that has been seen elsewhere has joined it.
    may_count_afresh: bool,
    length: usize,
    counts: HashMap<usize, usize>,
    keys: HashSet<Option<u32>>,
    /// The keys for which a filter that is told no partition may not have seen the visit begin.
    unseen_by: HashSet<Option<u32>>,
    /// The keys that such a filter has met for the first time, and perhaps half way through the position.
    joined_by: HashSet<Option<u32>>,
}

#[derive(Clone, Copy)]
struct LastChange {
    name: Name,
    is_new: bool,
    address: u64,
    highest_address: u64,
    is_interrupted: bool,
}

impl Visit {
    /// Returns a record's name, if it has one, and whether it is plainly new.
    pub fn count(&mut self, terms: Terms<'_>, number: usize) -> (Option<Name>, bool) {
        let record = &terms.stream.records[number];
        let truth = &record.truth;
        if terms.batch_starts.is_some_and(|starts| starts[number]) {
            (self.has_moved_in_batch, self.has_change_in_batch) = (false, false);
        }
        let last = self.keys.get(&truth.key).copied();
        let predecessor = self.predecessor.take();
        let can_follow_itself = match truth.form {
            Form::BareDelete => {
                return self.name_bare_delete(terms, record, predecessor).unwrap_or_else(|| self.interrupt(truth.key));
            }
            Form::Nameless => {
                // A filter takes a tombstone that has lost its delete for a bare delete.
                if terms.stream.is_joined_late && record.value.is_empty() {
                    self.unseen_until_ms = self.latest_time_ms;
                }
                return self.interrupt(truth.key);
            }
            Form::Marker => return (Some((truth.look, 1)), true),
            Form::Tombstone => return last.map_or((None, false), |it| (Some((truth.look, it.name.1)), it.is_new)),
            Form::Change { can_follow_itself } => can_follow_itself || terms.settings.keys_not_unique,
        };
        self.move_to(terms.stream, truth.place);
        let (stay, address) = (&mut self.stay, truth.place.address);
        let is_keys_first = stay.keys.insert(truth.key);
        if !self.has_moved_in_batch && terms.batch_starts.is_some() {
            stay.joined_by.extend(last.is_none().then_some(truth.key));
            // Its last visit seems to go on, or the batch may follow another partition's.
            let may_go_on = is_keys_first && last.is_some_and(|last| last.address == address);
            let may_follow_gap =
                record.topic.partitions > 1 && last.is_some_and(|last| last.highest_address == address);
            stay.unseen_by.extend((may_go_on || may_follow_gap).then_some(truth.key));
        }
        let count = stay.counts.entry(truth.look).or_default();
        let is_first = *count == 0;
        let is_again = truth.effect == Effect::Clear
            || !can_follow_itself && last.is_some_and(|it| it.name.0 == truth.look && !it.is_interrupted);
        *count += usize::from(is_first || !is_again);
        let name = (truth.look, *count);
        stay.length += 1;
        stay.has_mixed_times |= *stay.time_ms.get_or_insert(truth.time_ms) != truth.time_ms;
        stay.has_mixed_runs |= *stay.run.get_or_insert(truth.run) != truth.run;
        let is_elsewhere = |it: &Delivered| it.truth.run == truth.run && it.truth.place != truth.place;
        stay.may_count_afresh |= stay.last_run.is_some_and(|run| run != truth.run)
            && terms.stream.records[..number].iter().any(is_elsewhere);
        let is_late_truncate = truth.effect == Effect::Clear && stay.may_count_afresh;
        let may_be_copy =
            stay.has_mixed_times || is_late_truncate || !is_keys_first && stay.joined_by.contains(&truth.key);
        let is_new = is_first && stay.is_above_all && !may_be_copy && truth.time_ms > self.unseen_until_ms;
        self.latest_time_ms = self.latest_time_ms.max(truth.time_ms);
        let highest_address = last.map_or(address, |last| last.highest_address.max(address));
        self.keys.insert(truth.key, LastChange { name, is_new, address, highest_address, is_interrupted: false });
        stay.last_run = Some(truth.run);
        self.first_addresses.entry(truth.run).or_insert(address);
        self.predecessor = (name.1 == 1 && truth.key.is_some() && self.miscount(terms, record).is_none())
            .then_some(Predecessor { look: truth.look, run: truth.run, offset: record.offset, is_new });
        (Some(name), is_new)
    }

    /// Says whether the record's own run has come here from below.
    pub fn is_whole_for(&self, record: &Delivered) -> bool {
        let has_left_first = self.first_addresses.get(&record.truth.run).copied() != self.address();
        has_left_first
            && self.stay.is_from_below
            && self.stay.entered_by == Some(record.truth.run)
            && !self.stay.has_mixed_runs
    }

    pub fn is_above_all(&self) -> bool {
        self.stay.is_above_all
    }

    /// After a record without a name, its key has not said anything twice running. That takes room in the visit.
    fn interrupt(&mut self, key: Option<u32>) -> (Option<Name>, bool) {
        self.keys.entry(key).and_modify(|last| last.is_interrupted = key.is_some());
        self.stay.length += usize::from(key.is_some() && self.stay.keys.contains(&key));
        (None, false)
    }

    fn name_bare_delete(
        &mut self,
        terms: Terms<'_>,
        record: &Delivered,
        before: Option<Predecessor>,
    ) -> Option<(Option<Name>, bool)> {
        if terms.stream.is_joined_late {
            self.unseen_until_ms = self.latest_time_ms;
        }
        let goes_by_mark = matches!(terms.settings.strategy, Strategy::Ordered | Strategy::FullInRange(_));
        let can_name =
            terms.stream.shows_runs && terms.stream.shows_offsets && terms.batch_starts.is_none() && !goes_by_mark;
        let before = before.filter(|it| can_name && (it.run, it.offset + 1) == (record.truth.run, record.offset))?;
        let unused_look = usize::MAX - self.bare_looks.len();
        let look = *self.bare_looks.entry((before.look, record.truth.key?)).or_insert(unused_look);
        self.predecessor = Some(Predecessor { look, offset: record.offset, ..before });
        Some((Some((look, 1)), before.is_new))
    }

    pub fn address(&self) -> Option<u64> {
        self.stay.place.map(|place| place.address)
    }

    pub fn has_met(&self, (look, occurrence): Name) -> bool {
        self.stay.counts.get(&look) >= Some(&occurrence)
    }

    /// Returns why a filter may count the record in hand otherwise, or not trust its count, if it may.
    pub fn miscount(&self, terms: Terms<'_>, record: &Delivered) -> Option<Excuse> {
        let (Terms { stream, settings, batch_starts }, stay, truth) = (terms, &self.stay, &record.truth);
        let window = settings.window as usize;
        let may_have_siblings = record.topic.partitions > 1 || !stream.tells_partitions;
        let counts_by_runs = stream.shows_runs && batch_starts.is_none();
        let is_dealt = truth.key.is_none() && may_have_siblings;
        if truth.form == Form::Marker {
            None
        } else if (record.topic.has_grown || record.topic.has_unordered_truncate) && batch_starts.is_some() {
            Some(Excuse::VisitUnseen)
        } else if stay.length > window.min(SHORT_VISIT) && window < stream.records.len() {
            Some(Excuse::Uncounted)
        } else if truth.effect == Effect::Clear {
            None
        } else if is_dealt && (!stay.is_from_below || batch_starts.is_some())
            || topic::is_counted(terms, record) && !self.is_whole_for(record)
        {
            Some(Excuse::DealtAfresh)
        } else if stay.may_count_afresh && counts_by_runs {
            Some(Excuse::MixedRuns)
        } else {
            stay.unseen_by.contains(&truth.key).then_some(Excuse::VisitUnseen)
        }
    }

    fn move_to(&mut self, stream: &Stream, place: Place) {
        let had_change_in_batch = std::mem::replace(&mut self.has_change_in_batch, true);
        if self.address() == Some(place.address) {
            return;
        }
        self.has_moved_in_batch = had_change_in_batch;
        let trusts_commits = !stream.hides_commits && !stream.has_rewound;
        let is_above = |other: Place, address| other < place && (address < place.address || trusts_commits);
        self.stay = Stay {
            place: Some(place),
            is_above_all: self.highest.is_some_and(|(highest, address)| is_above(highest, address)),
            is_from_below: self.stay.place.is_some_and(|own| is_above(own, own.address)),
            entered_by: self.stay.last_run,
            ..Stay::default()
        };
        let (highest, address) = self.highest.unwrap_or_default();
        self.highest = Some((highest.max(place), address.max(place.address)));
    }
}
