//! From an event and what the filter remembers to a verdict. `docs/rules.md` gives the argument for each rule.

pub mod broker_replay;
mod change;
pub mod doubt;
pub mod failover;
pub mod identified;
mod recall;
pub mod rewind;
pub mod runs;
mod tombstone;
mod truncate;

use hashbrown::HashMap;

use super::memory::{Archive, Entry, Flags, Partitions, Source, Standing, Window};
use super::settings::Treatment;
use super::{Notice, Original, Reason, Settings, Verdict};
use crate::change::{Event, Fingerprint, Reading, RowId};
use crate::record::Headers;
use crate::store::{StateError, Store};

/// Stands in for the source of transaction markers, which name none.
const MARKERS: u64 = 0;

/// All that a filter remembers.
#[derive(Debug)]
pub struct Memory {
    pub window: Window,
    pub archive: Archive,
    pub partitions: Partitions,
    /// The tallies of all long visits together, which the window's size bounds.
    pub visit_weight: usize,
}

/// The judging of one record.
pub struct Case<'a> {
    pub memory: &'a mut Memory,
    pub store: &'a mut dyn Store,
    pub settings: &'a Settings,
    pub partition_counts: &'a HashMap<String, u32>,
    pub notices: &'a mut Vec<Notice>,
    pub partition: usize,
    pub offset: Option<i64>,
    pub headers: Headers<'a>,
    pub treatment: Treatment,
    /// A name for the change's source, in case it is new.
    pub source_label: &'a str,
}

type Ruling = Result<Verdict, StateError>;

impl Case<'_> {
    #[inline(always)]
    pub fn judge(&mut self, reading: &Reading) -> Ruling {
        if let Some(verdict) = self.judge_if_met_again(reading)? {
            return Ok(verdict);
        }
        let row = reading.row;
        let verdict = match (&reading.event, self.standing().close_delete(row)) {
            (Event::Change(change), _) => self.judge_change(row, change, true)?,
            (Event::Tombstone(_), Some(delete)) => self.judge_tombstone(&delete)?,
            (Event::Tombstone(Some(delete)), None) => self.judge_change(row, delete, false)?,
            (Event::Tombstone(None), None) => self.pass_unnamed(row, Reason::LoneTombstone)?,
            (Event::Marker(name), _) => self.judge_marker(*name)?,
            (Event::Identified(event), _) => self.judge_identified(row, event)?,
            (Event::Snapshot, _) => Reason::Snapshot.into(),
            (Event::Heartbeat, _) => Reason::Heartbeat.into(),
            (Event::NoPosition, _) => self.pass_unnamed(row, Reason::NoPosition)?,
            (Event::UnknownConnector, _) => self.pass_unnamed(row, Reason::UnknownConnector)?,
            (Event::UnknownSchema, _) => self.pass_unnamed(row, Reason::UnknownSchema)?,
            (Event::NoProof, _) => self.pass_unnamed(row, Reason::NoProof)?,
            (Event::Unreadable, _) => self.pass_unnamed(row, Reason::Unreadable)?,
        };
        self.note_offset(verdict);
        Ok(verdict)
    }

    /// A marker has no twins, and no row whose order matters.
    fn judge_marker(&mut self, name: Fingerprint) -> Ruling {
        let Some(source) = self.memory.partitions.source(self.partition, MARKERS, "") else {
            return Ok(Reason::OverLimit.into());
        };
        if let Some(earlier) = self.recall(source, name, 0)? {
            return Ok(self.repeat_of(&earlier));
        }
        self.remember(source, name, None, 0, Flags::default());
        Ok(Reason::New.into())
    }

    fn repeat_of(&self, earlier: &Entry) -> Verdict {
        let partition = self.memory.partitions.all[earlier.partition as usize].number;
        Verdict { reason: Reason::Repeat, original: Some(Original { partition, offset: earlier.offset() }) }
    }

    /// Notes that a record has passed.
    #[inline(always)]
    fn remember(&mut self, source: usize, name: Fingerprint, row: Option<RowId>, highest: u64, flags: Flags) {
        let now = self.memory.window.clock();
        if flags.has(Flags::DOUBTFUL) {
            self.standing().stirred = now;
            self.source(source).visit.holds_doubt |= flags.has(Flags::NEWEST);
        }
        self.standing().remembered += 1;
        let mut entry = Entry::new(now, self.partition, source, self.offset);
        (entry.fingerprint, entry.row, entry.highest) = (name, row, highest);
        let flags = flags.with(Flags::TRANSIENT, !self.treatment.remembers);
        if let Some(oldest) = self.memory.window.push(entry.with_flags(flags)) {
            self.memory.retire(oldest, self.settings);
        }
    }

    #[inline(always)]
    fn standing(&mut self) -> &mut Standing {
        &mut self.memory.partitions.all[self.partition].standing
    }

    #[inline(always)]
    fn source(&mut self, source: usize) -> &mut Source {
        &mut self.standing().sources[source]
    }

    /// Goes by the host's count or, failing that, by the partitions seen.
    fn topic_has_several_partitions(&self) -> bool {
        let partitions = &self.memory.partitions;
        let told = self.partition_counts.get(&*partitions.all[self.partition].topic);
        partitions.siblings(self.partition) > 1 || told.is_some_and(|&count| count > 1)
    }
}
