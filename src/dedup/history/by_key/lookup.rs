//! Answers the rules' questions about one record, and remembers their decision.

use std::convert::Infallible;

use super::entry::{Entry, Fact, Offset};
use super::memory::Memory;
use super::truncates::Delivered;
use crate::change::{Change, Event, Fingerprint, Reading, RowId};
use crate::dedup::rules::{
    AgainstMark, Arrival, Decision, Delete, Doubt, Earlier, Fate, History, Occurrence, Predecessor, RowHistory, Spread,
    Subject,
};
use crate::dedup::{Original, Reason, Sink};

/// Finding the n-th of several twins walks past the rest, so from this one on they pass uncounted.
const MAX_OCCURRENCE: u16 = 1024;

/// On a topic of one partition, all the records without a key are counted as this one row.
const KEYLESS: RowId = RowId::MAX;

/// The memory, opened at one record.
pub struct ByKey<'a> {
    memory: &'a mut Memory,
    row: Option<RowId>,
    delivered: Delivered,
    /// Where its key stood before it.
    latest: Option<Entry>,
    /// Its own entry, once it has been entered. A truncate has none.
    entry: Option<Entry>,
    /// It may have passed before, so it needs a look-up.
    may_be_known: bool,
    /// It has not been found, although its delete was dropped.
    is_late_tombstone: bool,
    follows_latest_in_visit: bool,
    is_of_new_run: bool,
    /// It has completed the evidence of a rewind.
    pub has_rewound: bool,
}

impl<'a> ByKey<'a> {
    #[inline(always)]
    pub fn open(memory: &'a mut Memory, reading: &Reading, offset: Offset, timestamp_ms: Option<i64>) -> Self {
        if let Some(row) = reading.row {
            memory.truncates.census.note(offset, row);
        }
        let row = reading.row.or(memory.has_one_partition.then_some(KEYLESS));
        let family = if let Event::Change(change) = &reading.event { Some(change.fingerprint.family) } else { None };
        Self {
            latest: row.and_then(|row| memory.window.latest(row, offset, family)),
            memory,
            row,
            delivered: Delivered { timestamp_ms, offset },
            entry: None,
            may_be_known: true,
            is_late_tombstone: false,
            follows_latest_in_visit: false,
            is_of_new_run: false,
            has_rewound: false,
        }
    }

    /// Makes the entry of a record that leaves its key's visit as it is.
    fn name_entry(&mut self, name: Fingerprint, occurrence: u16) -> Result<&mut Entry, Reason> {
        let entry = Entry::after(self.latest.as_ref(), self.row.ok_or(Reason::NoKey)?, self.delivered.offset);
        let entry = self.entry.insert(entry);
        entry.set_name(name, occurrence);
        Ok(entry)
    }
}

impl History for ByKey<'_> {
    type Error = Infallible;

    fn take_delete(&mut self) -> Option<Delete> {
        self.latest?.as_delete()
    }

    /// The record before may be another partition's.
    fn predecessor(&self) -> Option<Predecessor> {
        None
    }

    /// Its partition's next change cannot be told from another's, so no doubt may wait for that.
    fn is_onward(&self) -> bool {
        false
    }

    #[inline(always)]
    fn enter(&mut self, subject: &Subject<'_>) -> Result<(), Reason> {
        let offset = self.delivered.offset;
        match *subject {
            Subject::Change { change, .. } if change.is_truncate() => {
                self.memory.move_to(change, offset);
            }
            Subject::Change { change, awaits_tombstone } => {
                let entered = self.memory.enter(change, self.row, offset, &mut self.latest);
                let (mut entry, may_follow_gap) = entered.ok_or(Reason::NoKey)?;
                entry.note(Fact::Delete, awaits_tombstone);
                self.follows_latest_in_visit = entry.is(Fact::FreshVisit) && !may_follow_gap;
                self.entry = Some(entry);
            }
            Subject::Tombstone(Delete { fate: Fate::BelowMark, .. }) => {
                _ = self.name_entry(Fingerprint::default(), 0)?
            }
            Subject::Tombstone(delete) => {
                self.name_entry(delete.name.tombstone(), self.latest.map_or(1, |delete| delete.occurrence))?;
                (self.may_be_known, self.is_late_tombstone) = (delete.fate != Fate::New, delete.fate != Fate::New);
            }
            Subject::Marker(name) => _ = self.name_entry(name, 1)?,
            Subject::Event(event) => {
                // Two servers on one topic can use one id.
                let name = Fingerprint { family: event.name.family ^ event.source, ..event.name };
                self.is_of_new_run = self.name_entry(name, 1)?.enter_run(event.run.unwrap_or(0));
            }
            // An entry is needed only where the key has one that the record could overtake.
            Subject::Unnamed(_) | Subject::BareDelete(_) => {
                self.entry = self.latest.map(|it| Entry::after(Some(&it), it.row, offset))
            }
        }
        Ok(())
    }

    /// Only a topic of one partition has one mark. Elsewhere a change below it may be of a partition that lags.
    fn mark(&self, change: &Change) -> Option<AgainstMark> {
        self.memory.sources.against_mark(change, self.delivered.offset).filter(|_| self.memory.has_one_partition)
    }

    /// The evidence here counts only changes that have passed, so no rewind can be ruled out.
    fn may_have_rewound(&mut self, _: &Change, _: u32) -> bool {
        true
    }

    #[inline(always)]
    fn count(&mut self, change: &Change, trusts_key: bool) -> Occurrence {
        let entry = self.entry.as_mut().expect("the change has been entered");
        entry.set_name(change.fingerprint, 1);
        // Most changes lie above all that their key has reached, and need no look-up.
        self.may_be_known = !entry.is(Fact::FreshVisit);
        let began = entry.visit_began();
        let Some(latest) = self.latest.filter(|latest| latest.offset >= began) else { return Occurrence::Next(1) };
        let last = self.memory.window.last_of_family(entry, |_| true).filter(|last| last.offset >= began);
        let before = last.map_or(0, |last| last.occurrence);
        let is_again = before > 0 && trusts_key && latest.family == entry.family;
        entry.occurrence = if is_again { before } else { MAX_OCCURRENCE.min(before + 1) };
        self.may_be_known = (self.may_be_known || is_again) && entry.occurrence < MAX_OCCURRENCE;
        match entry.occurrence {
            MAX_OCCURRENCE => Occurrence::Uncounted,
            n if is_again => Occurrence::Again(n.into()),
            n => Occurrence::Next(n.into()),
        }
    }

    #[inline(always)]
    fn earlier(&mut self, subject: &Subject<'_>) -> Result<Option<Earlier>, Infallible> {
        let found = match (subject, self.entry) {
            (Subject::Change { change, .. }, None) => {
                self.memory.truncates.find(change.fingerprint, self.delivered, &self.memory.window.spans)
            }
            (_, Some(entry)) if self.may_be_known => {
                self.memory.window.last_of_family(&entry, |earlier| earlier.is_copy_of(&entry)).map(|it| it.offset)
            }
            _ => None,
        };
        let Some(passed_at) = found else { return Ok(None) };
        self.is_late_tombstone = false;
        // An event's visit is a stretch of events that are known to be in order.
        let has_run = matches!(subject, Subject::Event(event) if event.run.is_some());
        Ok(Some(Earlier {
            original: Original { partition: None, offset: Some(passed_at.cast_signed()) },
            passed_at,
            is_this_record: passed_at == self.delivered.offset,
            // Only a key's own entries know of doubt, and a truncate that is in doubt has been forgotten.
            has_doubt_since: self.entry.is_some(),
            is_doubted: has_run && self.entry.is_some_and(|entry| entry.visit_began_after(passed_at)),
            ..Earlier::default()
        }))
    }

    #[inline(always)]
    fn row(&mut self) -> Result<Option<RowHistory>, Infallible> {
        let Some(latest) = self.latest else { return Ok(None) };
        let mut row = RowHistory { is_in_visit: self.follows_latest_in_visit, ..latest.row_history() };
        // The key's last entry is the dropped delete, which does not say what last passed.
        if self.is_late_tombstone {
            row.name = if latest.is(Fact::AtHighest) { row.name } else { Fingerprint::default() };
            row.doubt = if row.doubt.exists() { row.doubt } else { Doubt::UntilMovedUp };
        }
        Ok(Some(row))
    }

    #[inline(always)]
    fn arrival(&self, change: &Change) -> Arrival {
        // A truncate that passes makes the memory forget all that it could bear on.
        let Some(entry) = self.entry else { return Arrival { is_fresh: true, ..Arrival::default() } };
        // Where the start of a visit is unknown, a copy can look new. Its first record has nothing to overtake.
        let may_lack_start = entry.is(Fact::FirstVisit) || self.memory.window.evicted >= Some(change.position.address);
        let is_suspect = may_lack_start && entry.visit_began() < entry.offset || !entry.has_time_of(change);
        Arrival { is_suspect, ..Arrival::default() }
    }

    fn spread(&self) -> Spread {
        if self.memory.has_one_partition { Spread::One } else { Spread::Unknown }
    }

    fn run_is_behind(&self, _: Option<u64>) -> bool {
        self.is_of_new_run || self.latest.is_some_and(|latest| latest.is(Fact::Dropped))
    }

    #[inline(always)]
    fn record(&mut self, subject: &Subject<'_>, decision: &Decision) {
        let (reason, offset, memory) = (decision.verdict.reason, self.delivered.offset, &mut *self.memory);
        let mut is_outrun = |entry: &Entry| matches!(subject, Subject::Change { change, .. } if memory.is_outrun(change, entry.row, offset));
        if let Some(mut entry) = self.entry.filter(|entry| self.latest.is_some() || !is_outrun(entry)) {
            entry.apply(decision);
            memory.remember(entry);
        }
        let is_keyed = memory.sink == Sink::Keyed;
        match *subject {
            Subject::Change { change, .. } if !change.is_truncate() => {
                if reason.passes() && is_keyed {
                    memory.truncates.revive(change.position.address, offset);
                }
                self.has_rewound = memory.sources.follow(change, reason, offset);
                if self.has_rewound {
                    // Addresses from before a rewind would keep their keys in doubt for good.
                    memory.window.forget_all();
                }
            }
            Subject::Change { change, .. } if reason.passes() => {
                let is_known = reason == Reason::BrokerReplay;
                if is_keyed {
                    memory.truncates.forget_what_follows(change, is_known, &mut memory.window);
                }
                if !is_known {
                    memory.truncates.note(change, self.delivered, memory.window.spans.current);
                }
            }
            Subject::Unnamed(_) if is_keyed => memory.truncates.revive(0, offset),
            _ => {}
        }
    }

    /// Such a change has been entered only if the topic has one partition, or if it is a truncate.
    fn may_be_dealt_elsewhere(&mut self, _: &Change) -> bool {
        false
    }

    fn is_snapshot_again(&mut self, read: &Change) -> bool {
        self.memory.sources.is_snapshot_again(read)
    }
}
