//! Answers the rules' questions about one record.

use super::cursor::ByPartition;
use super::entry::Entry;
use super::failovers::Claimant;
use super::offsets::{Offsets, Placing};
use super::partition::{OpenDelete, Partition};
use super::partitions::Partitions;
use super::source::{NO_SOURCE, Source};
use crate::change::{Change, Fingerprint, Naming};
use crate::dedup::Reason;
use crate::dedup::rules::{
    AgainstMark, Arrival, Decision, Delete, Doubt, Earlier, Fate, History, Occurrence, Predecessor, RowHistory, Spread,
    Subject,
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

    fn predecessor(&self) -> Option<Predecessor> {
        let (state, record) = (&self.own().state, self.at.record);
        // Compaction can take out the records between.
        let last = state.last_change.filter(|last| record.offset == last.offset.checked_add(1))?;
        let source = &state.sources[last.source];
        let can_be_ordered = !self.may_have_missed_unordered(source) || source.mark_time_ms.is_some();
        let is_named = self.at.reading.row.is_some() && source.runs.has_sent(record.headers) && can_be_ordered;
        is_named.then_some(Predecessor { was_new: last.was_new })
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
            Subject::BareDelete(_) => self.enter_bare_delete().ok_or(Reason::LoneTombstone)?,
            Subject::Marker(name) => self.enter_source(NO_SOURCE, Some(""), name)?,
            Subject::Event(event) => self.enter_source(event.source, Some("events"), event.name)?,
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
        let Source { visit, runs, .. } = self.source_mut();
        let can_be_dealt = row.is_none() && runs.current.is_some();
        let occurrence = visit.count(change.fingerprint, row, trusts_key, limit);
        self.found.is_fresh = visit.is_fresh && !matches!(occurrence, Occurrence::Again(_));
        match occurrence {
            Occurrence::Next(n) | Occurrence::Again(n) => {
                (self.found.name, self.found.occurrence) = (change.fingerprint.occurrence(n), n);
                if can_be_dealt {
                    self.found.dealt = self.deal(change);
                }
            }
            Occurrence::Uncounted => self.found.is_uncounted = true,
        }
        occurrence
    }

    #[inline(always)]
    fn earlier(&mut self, subject: &Subject<'_>) -> Result<Option<Earlier>, StateError> {
        // Most records lie above everything seen.
        let is_unknown = self.found.claimed.is_none() && (self.found.is_fresh || self.found.is_uncounted);
        if is_unknown && self.found.dealt.is_none() {
            return Ok(None);
        }
        let own = if is_unknown { None } else { self.look_up(subject)? };
        Ok(self.earlier_in_topic(own))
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
        let may_be_missed =
            source.may_have_missed(&change.position) && !is_late_commit || source.may_be_unseen(change.time_ms);
        Arrival { is_fresh, is_suspect, may_be_missed, mark: source.against_mark(change) }
    }

    fn spread(&self) -> Spread {
        self.topic_spread()
    }

    fn run_is_behind(&self, run: Option<u64>) -> bool {
        self.source().is_ahead_of(run)
    }

    #[inline(always)]
    fn record(&mut self, subject: &Subject<'_>, decision: &Decision) {
        self.record_decision(subject, decision);
    }

    #[inline(always)]
    fn may_be_dealt_elsewhere(&mut self, change: &Change) -> bool {
        // A truncate has one name on all partitions, where the filter sees them all.
        let is_shared = change.is_truncate() && !self.at.settings.truncates_by_partition;
        self.at.memory.partitions.siblings(self.at.partition) > 1
            && !is_shared
            && self.may_have_been_dealt_elsewhere(change)
    }

    fn is_snapshot_again(&mut self, read: &Change) -> bool {
        self.source_mut().first_snapshot.is_followed_by(read)
    }
}

impl ByPartition<'_, '_> {
    /// Says whether the partition may have missed changes whose addresses do not lie below those that it has seen.
    pub(super) fn may_have_missed_unordered(&self, source: &Source) -> bool {
        source.visit.position.commit == 0 && !self.own().ledger.is_from_start
    }

    pub(super) fn topic_spread(&self) -> Spread {
        let own = self.own();
        match self.context.partition_counts.get(&*own.topic).copied().or(self.at.settings.partitions) {
            _ if self.at.memory.partitions.siblings(self.at.partition) > 1 => Spread::Several,
            Some(2..) => Spread::Several,
            // Records that name no partition are read as one.
            None if own.number.is_some() => Spread::Unknown,
            _ => Spread::One,
        }
    }

    /// A new source gets the `label`, or else the reader's.
    #[inline(always)]
    fn enter_source(&mut self, id: u64, label: Option<&str>, name: Fingerprint) -> Result<(), Reason> {
        let label = label.unwrap_or(self.context.reader.label());
        let source = self.at.memory.partitions.source(self.at.partition, id, label).ok_or(Reason::OverLimit)?;
        (self.found.source, self.found.name) = (Some(source), name);
        Ok(())
    }

    #[inline(always)]
    fn enter_change(&mut self, change: &Change) -> Result<(), Reason> {
        self.enter_source(change.source, None, change.fingerprint)?;
        let (now, headers) = (self.at.memory.window.clock(), self.at.record.headers);
        let source = self.source_mut();
        let (weight, has_transactions) = (source.visit.tallies.weight(), source.transactions.is_some());
        source.move_to(change, now);
        if source.runs.may_change(headers) {
            self.follow_run(change);
        }
        (self.found.address, self.found.visit_weight) = (change.position.address, weight);
        if has_transactions {
            self.claim(change);
        }
        Ok(())
    }

    #[inline(never)]
    fn claim(&mut self, change: &Change) {
        let claimant = Claimant {
            is_dealt: self.at.reading.row.is_none() && self.spread() != Spread::One,
            has_run_ids: self.source().runs.is_followed,
            follows_gap: self
                .at
                .record
                .offset
                .zip(self.own().state.last_offset)
                .is_some_and(|(it, last)| it.checked_sub(1) != Some(last)),
            first_address: self.source().first.map_or(0, |first| first.address),
        };
        let transactions = self.source().transactions;
        self.found.claimed = transactions.and_then(|it| it.claim(change, claimant, &mut self.at.memory.window));
    }

    /// It is looked up at its predecessor's address.
    #[inline(never)]
    fn enter_bare_delete(&mut self) -> Option<()> {
        let (last, row) = (self.own().state.last_change?, self.at.reading.row?);
        let name =
            self.own().naming.key.hasher().word(last.name.family).word(last.name.member).word(row.get()).finish();
        (self.found.source, self.found.name) = (Some(last.source), name);
        self.found.address = self.source().visit.position.address;
        Some(())
    }

    #[inline(never)]
    fn follow_run(&mut self, change: &Change) {
        let (now, headers) = (self.at.memory.window.clock(), self.at.record.headers);
        let may_prove = self.own().number.is_some() && change.has_one_order && self.source().runs.is_followed;
        let Partitions { all, beginnings, .. } = &mut self.at.memory.partitions;
        let source =
            &mut all[self.at.partition].state.sources[self.found.source.expect("the subject has been entered")];
        let (former, new_run) = (source.runs.current, source.runs.follow(change, headers, beginnings));
        // A batch that is sent again arrives whole, so what ends a run has overtaken nothing.
        if former.zip(source.runs.current).is_some_and(|(former, current)| former.run != current.run) {
            source.unsettled_from = None;
        }
        let Some(run) = new_run else { return };
        let lowest = beginnings.lowest_below(run, change).filter(|_| may_prove);
        if let Some(transactions) = &mut source.transactions {
            transactions.begin_run(change.gtid, lowest.is_some_and(|it| it.gtid.is_some() && it.gtid != change.gtid));
        }
        if lowest.is_some() {
            source.begin_whole_visit(change.time_ms, now);
        }
    }

    #[inline(never)]
    fn look_up(&mut self, subject: &Subject<'_>) -> Result<Option<Earlier>, StateError> {
        let mut entry = match self.found.claimed {
            None => self.recall(self.found.name)?,
            claimed => claimed,
        };
        if let (None, Subject::Change { change, .. }) = (entry, subject) {
            entry = self.recall_from_before_upgrade(change)?;
        }
        // Two servers on one topic can use one event id.
        let is_own = |entry: &Entry| !matches!(subject, Subject::Event(_)) || Some(entry.source()) == self.found.source;
        let Some(entry) = entry.filter(is_own) else { return Ok(None) };
        self.found.name = entry.fingerprint;
        let earlier = self.describe(&entry);
        self.found.is_doubtful_twin = earlier.is_still_doubtful && self.found.occurrence > 1;
        Ok(Some(earlier))
    }

    fn recall(&mut self, name: Fingerprint) -> Result<Option<Entry>, StateError> {
        let source = self.found.source.expect("the subject has been entered");
        self.at.memory.recall(self.at.backing, (self.at.partition, source), name, self.found.address)
    }

    /// Debezium 2.6 began to give a transaction with a GTID its time in milliseconds, where it had given whole seconds.
    fn recall_from_before_upgrade(&mut self, change: &Change) -> Result<Option<Entry>, StateError> {
        let has_fraction = change.gtid.is_some() && change.time_ms.is_some_and(|time_ms| time_ms % 1000 != 0);
        // If the upgrade came inside this visit, the count has started again, and this may be a new twin.
        if !has_fraction || self.found.occurrence != 1 || self.source().visit.has_mixed_times {
            return Ok(None);
        }
        let name = self.name_under(&Naming { has_whole_seconds: true, ..self.own().naming }, change);
        name.map_or(Ok(None), |name| self.recall(name))
    }

    /// Takes `entry` for the last time that the record in hand passed.
    pub(super) fn describe(&mut self, entry: &Entry) -> Earlier {
        self.found.is_known = true;
        let (Offsets { memory, partition, record, reading, .. }, source) = (&*self.at, self.source());
        let Partition { state, number, .. } = self.own();
        let has_old_offset = self.placing != Placing::Onward && record.offset >= Some(0) && number.is_some();
        let of_original = &memory.partitions.all[entry.partition()].state;
        let may_be_miscounted = entry.clock() < state.lost_track_at.max(of_original.lost_track_at);
        let doubted_before =
            if reading.row.is_some() { state.keyed_doubt_before } else { of_original.keyless_doubt_before };
        // A run without an id after runs with one is not in the topic's count, which may have used this pass already.
        let is_uncounted = reading.row.is_none() && source.runs.current.is_none() && !source.runs.began.is_empty();
        Earlier {
            original: memory.partitions.original(entry),
            name: entry.fingerprint,
            passed_at: entry.clock(),
            was_doubtful: entry.doubt().exists(),
            is_still_doubtful: source.doubt_of(entry.doubt(), entry.clock()).exists(),
            is_this_record: false,
            lies_ahead: has_old_offset && record.offset < entry.offset(),
            has_doubt_since: entry.clock() < state.last_doubt_at,
            is_doubted: entry.clock() < doubted_before || may_be_miscounted,
            may_be_miscounted,
            is_elsewhere: entry.partition() != *partition,
            may_have_moved: memory.partitions.siblings(*partition) > 1,
            is_in_whole_visit: source.visit.is_whole && !is_uncounted,
            may_be_truncated: source.forgotten >= Some(self.found.address),
            rewound_at: source.rewind.map(|rewind| rewind.began),
        }
    }

    #[inline(never)]
    fn look_up_row(&mut self) -> Result<Option<RowHistory>, StateError> {
        let Offsets { memory, backing, partition, reading, .. } = &mut *self.at;
        self.found.latest = memory.latest(reading);
        let Some(latest) = self.found.latest else {
            let row = memory.row_behind_window(*backing, *partition, reading, self.found.address)?;
            // What passed last for the row may have come before this twin, for all that the history knows.
            return Ok(
                row.map(|row| RowHistory { is_in_visit: self.found.is_doubtful_twin && !row.doubt.exists(), ..row })
            );
        };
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
            RowHistory { passed_at, name, highest, doubt: source.doubt_of(latest.doubt(), passed_at), is_in_visit }
        };
        self.found.highest = row.highest;
        Ok(Some(row))
    }
}
