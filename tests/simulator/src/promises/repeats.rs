//! Promise 2: the rule in its plainest form, over the truth, and more doubtful than a filter needs to be.
//!
//! It follows the output, and objects where a record passed that was plainly a repeat: it had been read before, or
//! the same occurrence of its look had passed within the window and the history, and since then nothing had passed for its key that
//! was not plainly new. Any other drop is counted under the [`Excuse`] that it had.

use std::collections::HashMap;

use floodmark::dedup::{Delivery, Settings, Sink, Strategy};

use super::topic::{self, Counts};
use super::visit::{Name, Visit};
use super::{Demand, Excuse, Promise, Violation};
use crate::{Delivered, Effect, Form, Stream};

/// Counts the entries that a filter may have made.
type Clock = usize;

/// The fewest records that can raise the alarm.
const SIGNS_OF_A_REWIND: i64 = 50;

/// What a filter is given.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub stream: &'a Stream,
    pub settings: &'a Settings,
    /// For a filter that is told no partition: whether each record is the first of its batch.
    pub batch_starts: Option<&'a [bool]>,
}

#[derive(Default)]
struct Partition {
    visit: Visit,
    top: Option<i64>,
    is_out_of_order: bool,
    /// When each name last passed.
    passed: HashMap<Name, Clock>,
    /// The last change that passed for each key.
    last_passed: HashMap<Option<u32>, Name>,
    /// When something doubtful last passed for each key (and at which address), for any key, and for all keys.
    doubts: HashMap<Option<u32>, (Clock, Option<u64>)>,
    stirred: Clock,
    all_in_doubt: Clock,
    /// The offset of the last record that may not be remembered under its own name.
    left_out: Option<i64>,
    /// The address of the last change that lay below the mark. A filter does not count those in their visit.
    uncounted_at: Option<u64>,
    /// The bare deletes since the last change, which are new only if the next change is.
    unsettled: Vec<(Option<u32>, Name)>,
}

pub fn check(terms: Terms<'_>, output: &[usize]) -> Result<Demand, Violation> {
    let Terms { stream, settings, .. } = terms;
    let mut partitions: Vec<Partition> = (0..stream.lanes).map(|_| Partition::default()).collect();
    let (mut now, mut demand, mut counts) = (1, Demand::default(), Counts::default());
    let mut truncated_at = 0;
    let is_read_once = stream.records.iter().all(|record| record.truth.start == 0);
    let (passed, below_the_mark) = (stream.passed(output), stream.below_the_mark(&settings.strategy));
    let goes_by_mark = matches!(settings.strategy, Strategy::Ordered | Strategy::FullInRange(_));
    let proves_rereads = stream.shows_offsets && settings.strategy != Strategy::Ordered && settings.reread_depth > 0;
    for (number, record) in stream.records.iter().enumerate().filter(|_| settings.strategy != Strategy::None) {
        let partition = &mut partitions[record.truth.lane];
        let is_proven_reread = record.truth.is_reread && proves_rereads;
        partition.is_out_of_order |= Some(record.offset) <= partition.top && !is_proven_reread;
        partition.top = partition.top.max(Some(record.offset));
        let sighting = (!is_proven_reread).then(|| partition.visit.count(terms, number));
        if let (Some((_, is_new)), Form::Change { .. }) = (sighting, record.truth.form) {
            partition.settle_deletes(is_new, now);
        }
        if below_the_mark[number] {
            partition.uncounted_at = partition.visit.address();
        }
        let is_counted = sighting.is_some() && record.truth.form != Form::Tombstone && topic::is_counted(terms, record);
        let is_whole = is_counted && partition.visit.miscount(terms, record).is_none();
        let in_topic = is_counted.then(|| counts.count(record, is_whole, passed[number].then_some(now)));
        let excuse = match sighting {
            _ if partition.is_out_of_order => Some(Excuse::OutOfOrder),
            None => None,
            _ if stream.has_rewound && goes_by_mark => Some(Excuse::Rewound),
            // A filter that is told no partition forgets all at a rewind's alarm.
            _ if stream.has_rewound && terms.batch_starts.is_some() && record.offset >= SIGNS_OF_A_REWIND => {
                Some(Excuse::Rewound)
            }
            _ if below_the_mark[number] => None,
            Some((None, _)) => Some(Excuse::Unknown),
            Some(_) if !is_counted && topic::is_counted(terms, record) && record.topic.partitions > 1 => {
                Some(Excuse::DealtAfresh)
            }
            Some(_) if is_counted && record.topic.partitions > 1 => {
                let is_countable =
                    is_read_once && stream.shows_offsets && 2 * stream.records.len() <= settings.window as usize;
                match in_topic.flatten().filter(|_| is_countable) {
                    Some(then) => (then < truncated_at && settings.sink == Sink::Keyed).then_some(Excuse::InDoubt),
                    None => Some(Excuse::DealtAfresh),
                }
            }
            Some((Some(name), _)) => partition.excuse(terms, record, name, now),
        };
        match (excuse, passed[number]) {
            (None, true) => return Promise::NoProvableRepeats.broken(format!("{record} passed")),
            (None, false) => demand.demanded += 1,
            (Some(excuse), false) => {
                // After an upgrade a delete can have two names, and its tombstone goes by the one that was found.
                partition.left_out = (excuse == Excuse::Unknown).then_some(record.offset).or(partition.left_out);
                demand.excuse(excuse, 1);
            }
            (Some(_), true) => {
                let (name, is_new) = sighting.unwrap_or_default();
                partition.note_pass(terms, record, name, is_new, now);
                truncated_at = truncated_at.max(partition.all_in_doubt);
                if record.topic.has_grown {
                    doubt_in_other_partitions(&mut partitions, record, now);
                }
                now += 1;
            }
        }
        now += usize::from(is_counted);
    }
    Ok(demand)
}

/// Nothing orders a key's record against those that it has had in other partitions.
fn doubt_in_other_partitions(partitions: &mut [Partition], record: &Delivered, now: Clock) {
    let first_lane = record.truth.lane - record.partition as usize;
    for lane in (first_lane..first_lane + record.topic.partitions as usize).filter(|&lane| lane != record.truth.lane) {
        let address = partitions[lane].visit.address();
        partitions[lane].doubts.insert(record.truth.key, (now, address));
    }
}

impl Partition {
    /// Returns what stands in the way of dropping a record, if anything does.
    fn excuse(&self, terms: Terms<'_>, record: &Delivered, name: Name, now: Clock) -> Option<Excuse> {
        let truth = &record.truth;
        if let Some(excuse) = self.visit.miscount(terms, record) {
            return Some(excuse);
        }
        let Some(&then) = self.passed.get(&name) else { return Some(Excuse::Unknown) };
        // Behind the window, the order of a key's changes is not kept, and neither is its partition.
        let has_left_window = now - then > terms.settings.window as usize;
        let is_overtaken = |last: &Name| *last != name && (self.visit.has_met(*last) || has_left_window && name.1 > 1);
        let doubt = match truth.key {
            _ if truth.form == Form::Tombstone && self.left_out == Some(record.offset - 1) => {
                return Some(Excuse::Forgotten);
            }
            _ if !is_remembered(terms, record, now - then) => return Some(Excuse::Forgotten),
            _ if truth.form == Form::Marker || terms.settings.sink == Sink::Append => 0,
            key if has_left_window && record.topic.has_grown && (key.is_some() || truth.effect == Effect::Clear) => {
                return Some(Excuse::KeysMoved);
            }
            _ if truth.effect == Effect::Clear => self.stirred,
            None => self.all_in_doubt,
            key if self.last_passed.get(&key).is_some_and(is_overtaken) => return Some(Excuse::Overtaken),
            key => self.doubts.get(&key).map_or(0, |doubt| doubt.0).max(self.all_in_doubt),
        };
        (then < doubt).then_some(Excuse::InDoubt)
    }

    fn settle_deletes(&mut self, is_new: bool, now: Clock) {
        for (key, name) in std::mem::take(&mut self.unsettled).into_iter().filter(|_| !is_new) {
            self.passed.remove(&name);
            self.doubts.insert(key, (now, None));
        }
    }

    fn note_pass(&mut self, terms: Terms<'_>, record: &Delivered, name: Option<Name>, is_new: bool, now: Clock) {
        let (key, address) = (record.truth.key, self.visit.address());
        let miscount = self.visit.miscount(terms, record);
        let miscount = miscount.or((address.is_some() && self.uncounted_at == address).then_some(Excuse::Uncounted));
        // With nothing behind a full window, a change from before it must not push out another.
        let is_full = now > terms.settings.window as usize && terms.settings.history_limit() == 0;
        let may_be_left_out = is_full && !(self.visit.is_above_all() && is_new);
        self.left_out = may_be_left_out.then_some(record.offset);
        let is_bare = record.truth.form == Form::BareDelete;
        match name {
            // An uncounted delete is remembered and its tombstone is not. After an upgrade, the delete has a new name too.
            Some((look, _)) if miscount == Some(Excuse::Uncounted) && record.truth.form == Form::Tombstone => {
                self.passed.retain(|name, _| name.0 != look);
            }
            Some(name) if miscount.is_some() || may_be_left_out || is_bare && !is_new => _ = self.passed.remove(&name),
            name => self.passed.extend(name.map(|name| (name, now))),
        }
        self.unsettled.extend(name.filter(|_| is_bare).map(|name| (key, name)));
        if let (Some(name), Form::Change { .. }) = (name, record.truth.form) {
            self.last_passed.insert(key, name);
        }
        // A filter that is told no partition forgets all that may lie after any truncate.
        let is_doubtful = !is_new || record.truth.effect == Effect::Clear && terms.batch_starts.is_some();
        if is_doubtful || matches!(miscount, Some(Excuse::Uncounted | Excuse::VisitUnseen)) {
            self.doubts.insert(key, (now, address));
            self.stirred = now;
            if record.truth.effect == Effect::Clear {
                self.all_in_doubt = now;
            }
        } else if !terms.stream.has_rewound && self.doubts.get(&key).is_some_and(|doubt| doubt.1 != address) {
            self.doubts.remove(&key);
        }
    }
}

/// Says whether a change that passed `age` records ago is still known.
fn is_remembered(terms: Terms<'_>, record: &Delivered, age: Clock) -> bool {
    let window = terms.settings.window as usize;
    let archives = terms.settings.strategy.archives() && terms.settings.delivery == Delivery::Committed;
    match terms.settings.strategy {
        // There, dropped records take room too.
        _ if terms.batch_starts.is_some() => terms.stream.records.len() <= window,
        _ if record.truth.form == Form::Marker && age > window && !archives => false,
        Strategy::Window => age <= window + terms.settings.history_limit() as usize,
        Strategy::Ordered => age <= window && record.truth.form != Form::Marker,
        Strategy::Full => true,
        Strategy::FullInRange(range) => range.pad_start_ms() <= 0 && record.timestamp_ms <= range.end_ms(),
        Strategy::None => false,
    }
}
