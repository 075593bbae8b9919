//! From an event and what the filter remembers to a verdict. `docs/rules.md` gives the argument for each rule.

pub mod broker_replay;
mod change;
pub mod doubt;
pub mod failover;
pub mod identified;
mod recall;
mod reread;
pub mod rewind;
pub mod runs;
mod tombstone;
mod truncate;

use hashbrown::HashMap;
pub use reread::Footing;

use super::memory::{Archive, Digest, Entry, Flags, Pages, Partition, Partitions, Source, Standing, Window};
use super::settings::Treatment;
use super::{Delivery, Notice, Original, Reason, Settings, Verdict};
use crate::change::{Event, Fingerprint, Reading, RowId};
use crate::record::Headers;
use crate::store::{StateError, Store};

/// Stands in for the source of records that name none, such as transaction markers.
const NO_SOURCE: u64 = 0;

/// All that a filter remembers.
#[derive(Debug)]
pub struct Memory {
    pub window: Window,
    pub archive: Archive,
    pub partitions: Partitions,
    pub pages: Pages,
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
    pub timestamp_ms: Option<i64>,
    pub footing: Footing,
    pub former_row: Option<RowId>,
    pub headers: Headers<'a>,
    pub treatment: Treatment,
    /// A name for the change's source, in case it is new.
    pub source_label: &'a str,
}

type Ruling = Result<Verdict, StateError>;

impl Case<'_> {
    #[inline(always)]
    pub fn judge(&mut self, reading: &Reading, digest: impl FnOnce() -> Digest) -> Ruling {
        let verdict = match self.settings.delivery {
            Delivery::Committed => self.judge_if_reread(reading, digest)?,
            Delivery::Replayed => self.judge_if_met_again(reading)?,
        };
        if let Some(verdict) = verdict {
            return Ok(verdict);
        }
        self.doubt_after_gap();
        let now = self.memory.window.clock();
        let verdict = self.judge_event(reading)?;
        if self.footing == Footing::Behind && verdict.passes() {
            self.owe_what_follows(reading, now);
        }
        self.note_offset(verdict);
        Ok(verdict)
    }

    #[inline(always)]
    fn judge_event(&mut self, reading: &Reading) -> Ruling {
        let row = reading.row;
        let delete =
            self.standing().close_delete(row).or_else(|| self.standing().close_delete(Some(reading.former_row?)));
        Ok(match (&reading.event, delete) {
            (Event::Change(change), _) => self.judge_change(row, change, true)?,
            (Event::Tombstone(_), Some(delete)) => self.judge_tombstone(row, &delete)?,
            (Event::Tombstone(Some(delete)), None) => self.judge_change(row, delete, false)?,
            (Event::Tombstone(None), None) => self.pass_unnamed(row, Reason::LoneTombstone)?,
            (Event::Marker(name), _) => self.judge_marker(*name)?,
            (Event::Identified(event), _) => self.judge_identified(row, event)?,
            // No replay brings a snapshot's read again, so only a reader that goes back can make it an old copy.
            (Event::Snapshot, _) if self.footing == Footing::Onward => Reason::Snapshot.into(),
            (Event::Snapshot, _) => self.pass_unnamed(row, Reason::Snapshot)?,
            (Event::Heartbeat, _) => Reason::Heartbeat.into(),
            (Event::NoPosition, _) => self.pass_unnamed(row, Reason::NoPosition)?,
            (Event::UnknownConnector, _) => self.pass_unnamed(row, Reason::UnknownConnector)?,
            (Event::UnknownSchema, _) => self.pass_unnamed(row, Reason::UnknownSchema)?,
            (Event::NoProof, _) => self.pass_unnamed(row, Reason::NoProof)?,
            (Event::Unreadable, _) => self.pass_unnamed(row, Reason::Unreadable)?,
        })
    }

    /// A marker has no twins, and no row whose order matters.
    fn judge_marker(&mut self, name: Fingerprint) -> Ruling {
        let Some(source) = self.memory.partitions.source(self.partition, NO_SOURCE, "") else {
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
    fn partition(&self) -> &Partition {
        &self.memory.partitions.all[self.partition]
    }

    #[inline(always)]
    fn standing(&mut self) -> &mut Standing {
        &mut self.memory.partitions.all[self.partition].standing
    }

    #[inline(always)]
    fn source(&mut self, source: usize) -> &mut Source {
        &mut self.standing().sources[source]
    }

    /// Says whether the host has said so, or a second partition has been seen.
    fn topic_has_several_partitions(&self) -> bool {
        self.memory.partitions.siblings(self.partition) > 1 || self.told_partitions() > Some(1)
    }

    /// A second partition may have yet to show itself. Records that name none are read as one partition.
    fn topic_may_have_several_partitions(&self) -> bool {
        self.topic_has_several_partitions() || self.told_partitions().is_none() && self.partition().number.is_some()
    }

    fn told_partitions(&self) -> Option<u32> {
        self.partition_counts.get(&*self.partition().topic).copied().or(self.settings.partitions)
    }
}
