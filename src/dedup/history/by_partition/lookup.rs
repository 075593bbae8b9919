//! Answers the rules' questions about one record.

use super::cursor::{ByPartition, NO_SOURCE};
use super::failovers::Claimant;
use super::offsets::{Offsets, Placing};
use super::partition::{OpenDelete, Partition};
use crate::change::{Change, Fingerprint};
use crate::dedup::Reason;
use crate::dedup::rules::{
    AgainstMark, Arrival, Decision, Delete, Doubt, Earlier, Fate, History, Occurrence, RowHistory, Spread, Subject,
};
use crate::store::StateError;

impl History for ByPartition<'_, '_> {
    type Error = StateError;

    #[inline(always)]
    fn take_delete(&mut self) -> Option<Delete> {
        let reading = self.at.reading;
        let state = &mut self.own_mut().state;
        let delete = state.close_delete(reading.row).or_else(|| state.close_delete(Some(reading.former_row?)))?;
        let OpenDelete { name, source, address, fate, .. } = delete;
        let is_in_visit = state.sources[source].visit.position.address == address;
        self.found.source = Some(source);
        Some(Delete { name, address, fate, is_in_visit })
    }

    fn is_onward(&self) -> bool {
        self.placing == Placing::Onward
    }

    #[inline(always)]
    fn enter(&mut self, subject: &Subject<'_>) -> Result<(), Reason> {
        let source_of_delete = self.found.source.take();
        match *subject {
            _ if self.placing == Placing::Unplaced => return Err(Reason::BrokerReplay),
            Subject::Change { change, .. } => self.enter_change(change)?,
            Subject::Tombstone(delete) => {
                (self.found.source, self.found.name) = (source_of_delete, delete.name.tombstone());
                (self.found.address, self.found.is_fresh) = (delete.address, delete.fate == Fate::New);
            }
            Subject::Marker(name) => self.enter_source(NO_SOURCE, "", name)?,
            Subject::Event(event) => self.enter_source(event.source, "events", event.name)?,
            Subject::Unnamed(_) => {}
        }
        Ok(())
    }

    fn mark(&self, change: &Change) -> Option<AgainstMark> {
        Some(self.source().against_mark(change))
    }

    fn may_have_rewound(&mut self, change: &Change, sign: u32) -> bool {
        self.weigh_rewind(change, sign, self.at.memory.window.clock())
    }

    #[inline(always)]
    fn count(&mut self, change: &Change, trusts_key: bool) -> Occurrence {
        let (row, limit) = (self.at.reading.row, self.at.settings.window as usize);
        let visit = &mut self.source_mut().visit;
        let occurrence = visit.count(change.fingerprint, row, trusts_key, limit);
        self.found.is_fresh = visit.is_fresh && !matches!(occurrence, Occurrence::Again(_));
        match occurrence {
            Occurrence::Next(n) | Occurrence::Again(n) => self.found.name = change.fingerprint.occurrence(n),
            Occurrence::Uncounted => self.found.is_uncounted = true,
        }
        occurrence
    }

    #[inline(always)]
    fn earlier(&mut self, subject: &Subject<'_>) -> Result<Option<Earlier>, StateError> {
        // Most records lie above everything seen.
        let is_unknown = self.found.claimed.is_none() && (self.found.is_fresh || self.found.is_uncounted);
        if is_unknown { Ok(None) } else { self.look_up(matches!(subject, Subject::Event(_))) }
    }

    #[inline(always)]
    fn row(&mut self) -> Result<Option<RowHistory>, StateError> {
        if self.found.is_fresh && !self.found.is_known { Ok(None) } else { self.look_up_row() }
    }

    #[inline(always)]
    fn arrival(&self, change: &Change) -> Arrival {
        let source = self.source();
        let (is_fresh, is_suspect) = (source.visit.is_fresh, source.has_suspect_visit());
        if self.found.is_fresh {
            return Arrival { is_fresh, is_suspect, ..Arrival::default() };
        }
        // A partition that has been read from its start would know a late commit, had it come before.
        let is_late_commit =
            self.own().ledger.is_from_start && !change.is_truncate() && source.may_be_late_commit(&change.position);
        let may_be_missed = source.may_have_missed(&change.position) && !is_late_commit;
        Arrival { is_fresh, is_suspect, may_be_missed, mark: source.against_mark(change) }
    }

    fn spread(&self) -> Spread {
        let own = self.own();
        match self.context.partition_counts.get(&*own.topic).copied().or(self.at.settings.partitions) {
            _ if self.at.memory.partitions.siblings(self.at.partition) > 1 => Spread::Several,
            Some(2..) => Spread::Several,
            // Records that name no partition are read as one.
            None if own.number.is_some() => Spread::Unknown,
            _ => Spread::One,
        }
    }

    fn run_is_behind(&self, run: Option<u64>) -> bool {
        self.source().is_ahead_of(run)
    }

    #[inline(always)]
    fn record(&mut self, subject: &Subject<'_>, decision: &Decision) {
        self.record_decision(subject, decision);
    }
}

impl ByPartition<'_, '_> {
    #[inline(always)]
    fn enter_source(&mut self, id: u64, label: &str, name: Fingerprint) -> Result<(), Reason> {
        let source = self.at.memory.partitions.source(self.at.partition, id, label).ok_or(Reason::OverLimit)?;
        (self.found.source, self.found.name) = (Some(source), name);
        Ok(())
    }

    #[inline(always)]
    fn enter_change(&mut self, change: &Change) -> Result<(), Reason> {
        self.enter_source(change.source, self.context.source_label, change.fingerprint)?;
        let (now, headers) = (self.at.memory.window.clock(), self.at.record.headers);
        (self.found.address, self.found.visit_weight) = (change.position.address, self.source().visit.tallies.weight());
        let source = self.source_mut();
        source.move_to(change, now);
        if source.runs.may_change(headers) {
            self.follow_run(change);
        }
        if let Some(transactions) = self.source().transactions {
            let claimant = Claimant {
                is_dealt: self.at.reading.row.is_none() && self.spread() != Spread::One,
                has_run_ids: self.source().runs.is_followed,
                first_address: self.source().first.map_or(0, |first| first.address),
            };
            self.found.claimed = transactions.claim(change, claimant, &mut self.at.memory.window);
        }
        Ok(())
    }

    #[inline(never)]
    fn follow_run(&mut self, change: &Change) {
        let (now, headers) = (self.at.memory.window.clock(), self.at.record.headers);
        let may_ask_others = self.own().number.is_some() && !self.at.settings.truncates_by_partition;
        let may_prove = may_ask_others && change.has_one_order && self.source().runs.is_followed;
        let Some(run) = self.source_mut().runs.follow(change, headers) else { return };
        let lowest = may_prove.then(|| self.at.memory.partitions.lowest_beginning(run, change)).flatten();
        let source = self.source_mut();
        if let Some(transactions) = &mut source.transactions {
            transactions.begin_run(change.gtid, lowest.is_some_and(|it| it.gtid.is_some() && it.gtid != change.gtid));
        }
        if lowest.is_some() {
            source.begin_whole_visit(change.time_ms, now);
        }
    }

    fn look_up(&mut self, is_event: bool) -> Result<Option<Earlier>, StateError> {
        let Offsets { memory, backing, partition, record, reading, .. } = &mut *self.at;
        let source = self.found.source.expect("the subject has been entered");
        let entry = match self.found.claimed {
            None => memory.recall(*backing, (*partition, source), self.found.name, self.found.address)?,
            claimed => claimed,
        };
        // Two servers on one topic can use one event id.
        let Some(entry) = entry.filter(|entry| !is_event || entry.source() == source) else { return Ok(None) };
        (self.found.is_known, self.found.name) = (true, entry.fingerprint);
        let Partition { state, number, .. } = &memory.partitions.all[*partition];
        let source = &state.sources[source];
        let has_old_offset = self.placing != Placing::Onward && record.offset >= Some(0) && number.is_some();
        let doubted_before = if reading.row.is_some() { state.keyed_doubt_before } else { state.keyless_doubt_before };
        Ok(Some(Earlier {
            original: memory.partitions.original(&entry),
            name: entry.fingerprint,
            passed_at: entry.clock(),
            was_doubtful: entry.doubt().exists(),
            is_this_record: false,
            lies_ahead: has_old_offset && record.offset < entry.offset(),
            has_doubt_since: entry.clock() < state.last_doubt_at,
            is_doubted: entry.clock() < doubted_before,
            is_elsewhere: entry.partition() != *partition,
            may_have_moved: memory.partitions.siblings(*partition) > 1,
            is_in_whole_visit: source.visit.is_whole,
            may_be_truncated: source.forgotten >= Some(self.found.address),
            rewound_at: source.rewind.map(|rewind| rewind.began),
        }))
    }

    fn look_up_row(&mut self) -> Result<Option<RowHistory>, StateError> {
        let Offsets { memory, backing, partition, reading, .. } = &mut *self.at;
        self.found.latest = memory.latest(*backing, *partition, reading, self.found.address)?;
        let Some(latest) = self.found.latest else { return Ok(None) };
        let (passed_at, name) = (latest.clock(), latest.fingerprint);
        let sources = &mut memory.partitions.all[*partition].state.sources;
        // Keys move when partitions are added, and nothing orders the records of two partitions.
        let row = if latest.partition() != *partition || sources[latest.source()].id == NO_SOURCE {
            let highest = self.found.source.map(|source| sources[source].mark.highest_address);
            RowHistory { passed_at, name, highest, doubt: Doubt::OutOfPlace, is_in_visit: false }
        } else {
            let source = &mut sources[latest.source()];
            let highest =
                source.highest_of(&latest).filter(|_| self.found.source.is_none_or(|it| it == latest.source()));
            let is_in_visit = highest == Some(self.found.address) && source.visit.tallies.has_met(name);
            RowHistory { passed_at, name, highest, doubt: source.doubt_of(&latest), is_in_visit }
        };
        self.found.highest = row.highest;
        Ok(Some(row))
    }
}
