//! Places a record among those that its partition has had, by its offset, before it is judged as a change.

use super::backing::Backing;
use super::failovers::MAX_TWINS;
use super::ledger::{Digest, Page};
use super::memory::Memory;
use super::partition::Partition;
use crate::change::{Event, Reading};
use crate::dedup::rules::rereads::{self, Listing, OldOffset};
use crate::dedup::rules::{Clock, Reach, broker_replays};
use crate::dedup::{Delivery, Original, Reason, Settings, Verdict};
use crate::record::Record;
use crate::store::StateError;

/// Where a record stands among those that its partition has had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placing {
    /// It comes after them all.
    Onward,
    /// It comes before some.
    Behind,
    /// Its offset does not say, so the reader may have started again.
    Unknown,
    /// It has no offset, and the broker may replay, so nothing tells a repeat from a replay.
    Unplaced,
    /// It is one of them, and changes nothing.
    Met(Verdict),
}

/// One partition's offsets, opened at one record.
pub struct Offsets<'a> {
    pub memory: &'a mut Memory,
    pub backing: &'a mut dyn Backing,
    pub settings: &'a Settings,
    pub partition: usize,
    pub record: &'a Record<'a>,
    pub reading: &'a Reading,
}

impl Offsets<'_> {
    #[inline(always)]
    pub fn place(&mut self, digest: impl FnOnce() -> Digest) -> Result<Placing, StateError> {
        let (offset, last) = (self.record.offset, self.own().state.last_offset);
        let placing = match (self.settings.delivery, offset) {
            (Delivery::Committed, _) => self.place_in_ledger(digest)?,
            (Delivery::Replayed, None) => Placing::Unplaced,
            (Delivery::Replayed, Some(old)) if offset <= last => Placing::Met(self.judge_as_before(old)),
            (Delivery::Replayed, Some(_)) => Placing::Onward,
        };
        let is_gap = offset.zip(last).is_some_and(|(offset, last)| offset > last.saturating_add(1));
        if self.settings.gaps_hide_records && is_gap && !matches!(placing, Placing::Met(_)) {
            self.lose_track();
        }
        Ok(placing)
    }

    /// Takes note of a record that the rules have judged, at the time `now`.
    #[inline(always)]
    pub fn note(&mut self, placing: Placing, verdict: Verdict, now: Clock) {
        let Some(offset) = self.record.offset else { return };
        let Partition { state, ledger, .. } = &mut self.memory.partitions.all[self.partition];
        if let Some(top) = ledger.top.filter(|_| placing == Placing::Behind && verdict.passes()) {
            ledger.backfill.reopen(offset, top, now, is_truncate(self.reading));
        }
        if state.last_offset.replace(offset).is_none() {
            ledger.is_from_start = offset == 0;
        }
        if self.settings.delivery == Delivery::Replayed {
            state.drops.note(offset, !verdict.passes());
        }
    }

    #[cold]
    fn judge_as_before(&mut self, offset: i64) -> Verdict {
        let window = &mut self.memory.window;
        let original = match self.reading.event {
            Event::Change(change) => window
                .find(change.fingerprint)
                .or_else(|| change.gtid.and_then(|_| window.first_of_family(change.fingerprint.family, 0, MAX_TWINS))),
            Event::Marker(name) => window.find(name),
            Event::Identified(event) => window.find(event.name),
            Event::Tombstone(_) => self.memory.latest(self.reading),
            _ => None,
        };
        let original = original.map(|entry| self.memory.partitions.original(&entry));
        let decision = broker_replays::decide(self.own().state.drops.contain(offset), original);
        if decision.reach == Reach::EveryRow {
            self.lose_track();
        }
        decision.verdict
    }

    #[inline(always)]
    fn place_in_ledger(&mut self, digest: impl FnOnce() -> Digest) -> Result<Placing, StateError> {
        let is_listed = self.own().number.is_some() && self.settings.strategy.keeps_ledger();
        let Some(offset) = self.record.offset.filter(|&offset| offset >= 0 && is_listed) else {
            // A depth of 0 says that the reader never goes back.
            return Ok(if self.settings.reread_depth == 0 { Placing::Onward } else { Placing::Unknown });
        };
        let digest = (self.settings.reread_depth > 0).then(digest);
        let Partition { state, ledger, .. } = self.own();
        let last_read = ledger.last_read.replace(offset);
        if ledger.top >= Some(offset) {
            return self.place_at_old_offset(offset, digest, last_read);
        }
        // The reader has jumped here from behind the highest offset.
        if ledger.top.is_some() && state.last_offset != ledger.top {
            self.lose_track();
        }
        if let Some((number, page)) = self.own().ledger.rise_to(offset, digest) {
            self.memory.pages.put((self.partition, number), page, self.settings.window);
        }
        Ok(Placing::Onward)
    }

    #[inline(never)]
    fn place_at_old_offset(
        &mut self,
        offset: i64,
        digest: Option<Digest>,
        last_read: Option<i64>,
    ) -> Result<Placing, StateError> {
        let (listed, has_time) = (self.page_of(offset)?.get(offset), self.record.timestamp_ms.is_some());
        let Partition { state, ledger, .. } = self.own();
        let listing = match (listed, digest) {
            (Some(listed), Some(digest)) if listed == digest => Listing::Same,
            (None, Some(_)) if ledger.unlisted_to >= Some(offset) => Listing::BeforeLedger,
            (None, Some(_)) => Listing::Missed,
            _ => Listing::Other,
        };
        let is_last = ledger.top == Some(offset) && state.last_offset == Some(offset);
        let looks_hand_made = last_read == Some(offset) && !ledger.has_risen && !has_time;
        if rereads::offsets_stand_still(OldOffset { listing, is_last, looks_hand_made }) {
            (ledger.has_risen, ledger.is_from_start) = (false, false);
            ledger.open_page.truncate(offset);
            return Ok(Placing::Unknown);
        }
        if listing == Listing::Other {
            let page = self.page_of(offset)?.clone();
            self.own().ledger.fall_to(offset, digest, page);
            self.lose_track();
            return Ok(Placing::Onward);
        }

        ledger.backfill.end_if_paid();
        let is_done_with = listing == Listing::Same && !self.is_owed(offset);
        // Within one reading, a gap in the offsets is compaction's. After a new start it is a jump.
        let first_read = last_read.filter(|&last| last < offset).map_or(offset, |last| last + 1);
        let Partition { state, ledger, number, .. } = self.own();
        ledger.backfill.settle(first_read..=offset);
        if is_done_with {
            let original = Some(Original { partition: *number, offset: Some(offset) });
            return Ok(Placing::Met(Verdict { reason: Reason::Repeat, original }));
        }
        let goes_on_in_doubt =
            state.last_offset < Some(offset) && Some(state.keyless_doubt_before) >= ledger.backfill.since;
        // What came before the ledger began is left to the window, which may well know it.
        if listing != Listing::BeforeLedger && !goes_on_in_doubt {
            self.lose_track();
        }
        if let Some(digest) = digest.filter(|_| listing != Listing::Same) {
            self.list(offset, digest)?;
        }
        Ok(Placing::Behind)
    }

    fn is_owed(&mut self, offset: i64) -> bool {
        let Partition { state, ledger, .. } = &self.memory.partitions.all[self.partition];
        let Some(since) = ledger.backfill.since.filter(|_| ledger.backfill.owes(offset)) else { return false };
        if ledger.backfill.is_total || is_truncate(self.reading) {
            return true;
        }
        let kept_from = state.kept_from;
        let latest = self.memory.latest(self.reading);
        self.reading.row.is_some() && rereads::is_owed(since, latest.map(|entry| entry.clock()), kept_from)
    }

    fn list(&mut self, offset: i64, digest: Digest) -> Result<(), StateError> {
        let mut page = self.page_of(offset)?.clone();
        page.insert(offset, digest);
        if self.own().ledger.is_open_at(offset) {
            self.own().ledger.open_page = page;
        } else {
            self.memory.pages.put((self.partition, Page::number_of(offset)), page, self.settings.window);
        }
        Ok(())
    }

    fn page_of(&mut self, offset: i64) -> Result<&Page, StateError> {
        let (own, number) = (&self.memory.partitions.all[self.partition], Page::number_of(offset));
        if own.ledger.is_open_at(offset) {
            return Ok(&own.ledger.open_page);
        }
        self.memory.pages.get_or_fetch((self.partition, number), || self.backing.ledger_page(own, number))
    }

    fn lose_track(&mut self) {
        self.memory.partitions.all[self.partition].lose_track(self.memory.window.clock());
    }

    #[inline(always)]
    fn own(&mut self) -> &mut Partition {
        &mut self.memory.partitions.all[self.partition]
    }
}

fn is_truncate(reading: &Reading) -> bool {
    matches!(reading.event, Event::Change(change) if change.is_truncate())
}
