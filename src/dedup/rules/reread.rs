//! A reread is not a replay: the reader has started again, and the very same record comes at its own offset.
//!
//! The ledger proves that of each record. Such a record is dropped and changes nothing. Any other record at an old
//! offset is one that the filter never saw, or one of another log. It breaks the order that all other rules rest on,
//! so it puts its partition in doubt, and what follows it for its key must pass again.

use super::Case;
use crate::change::{Event, Operation, Reading};
use crate::dedup::memory::{Clock, Digest, Ledger, Page};
use crate::dedup::stored::keys;
use crate::dedup::{Original, Reason, Verdict};
use crate::store::{StateError, value};

/// Where the record in hand stands among those that the partition has had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Footing {
    /// It comes after them all.
    Onward,
    /// It comes before some.
    Behind,
    /// Its offset does not say, so the reader may have started again.
    Unknown,
}

/// What the ledger says of a record at an old offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Listing {
    /// It has been judged.
    Same,
    /// Another record has had its offset, or no ledger is kept.
    Other,
    /// No record has had its offset.
    Missed,
    /// Format version 1 had reached its offset.
    BeforeLedger,
}

impl Case<'_> {
    /// Returns a verdict if the record has been judged at this offset before. Otherwise lists it, and sets its footing.
    #[inline(always)]
    pub(super) fn judge_if_reread(
        &mut self,
        reading: &Reading,
        digest: impl FnOnce() -> Digest,
    ) -> Result<Option<Verdict>, StateError> {
        let is_listed = self.partition().number.is_some() && self.settings.strategy.keeps_ledger();
        let Some(offset) = self.offset.filter(|&offset| offset >= 0 && is_listed) else {
            // A depth of 0 says that the reader never goes back.
            self.footing = if self.settings.reread_depth == 0 { Footing::Onward } else { Footing::Unknown };
            return Ok(None);
        };
        let digest = (self.settings.reread_depth > 0).then(digest);
        let last_read = self.ledger().last_read.replace(offset);
        match self.ledger().top {
            Some(top) if offset <= top => self.judge_at_old_offset(reading, offset, digest, last_read),
            top => {
                // The last record that was judged is not the one before this.
                if top.is_some() && self.standing().last_offset != top {
                    self.doubt_partition();
                }
                self.ledger().has_risen = top.is_some();
                self.raise_top(offset, digest);
                Ok(None)
            }
        }
    }

    #[inline(never)]
    fn judge_at_old_offset(
        &mut self,
        reading: &Reading,
        offset: i64,
        digest: Option<Digest>,
        last_read: Option<i64>,
    ) -> Result<Option<Verdict>, StateError> {
        let listing = match (self.page_of(offset)?.get(offset), digest) {
            (Some(listed), Some(digest)) if listed == digest => Listing::Same,
            (None, Some(_)) if self.ledger().unlisted_to >= Some(offset) => Listing::BeforeLedger,
            (None, Some(_)) => Listing::Missed,
            _ => Listing::Other,
        };
        if self.offsets_stand_still(offset, listing, last_read) {
            let ledger = self.ledger();
            (ledger.has_risen, ledger.is_from_start) = (false, false);
            ledger.open_page.truncate(offset);
            self.footing = Footing::Unknown;
            return Ok(None);
        }
        if listing == Listing::Other {
            return self.begin_other_log(offset, digest).map(|()| None);
        }

        self.ledger().backfill.end_if_paid();
        let is_done_with = listing == Listing::Same && !self.is_owed(reading, offset)?;
        // Within one reading, a gap in the offsets is compaction's. After a new start it is a jump.
        let first_read = last_read.filter(|&last| last < offset).map_or(offset, |last| last + 1);
        self.ledger().backfill.settle(first_read..=offset);
        if is_done_with {
            let original = Original { partition: self.partition().number, offset: Some(offset) };
            return Ok(Some(Verdict { reason: Reason::Repeat, original: Some(original) }));
        }

        // What came before the ledger began is left to the window, which may well know it.
        if listing != Listing::BeforeLedger && !self.goes_on_in_doubt(offset) {
            self.doubt_partition();
        }
        if let Some(digest) = digest.filter(|_| listing != Listing::Same) {
            self.edit_page(offset, |page| page.insert(offset, digest))?;
        }
        self.footing = Footing::Behind;
        Ok(None)
    }

    /// Says whether the record just has the last one's offset, as all do in some hand-made dumps.
    fn offsets_stand_still(&mut self, offset: i64, listing: Listing, last_read: Option<i64>) -> bool {
        let is_at_last = self.ledger().top == Some(offset) && self.standing().last_offset == Some(offset);
        match listing {
            // A partition of one record can be read again too, but a broker gives that record a time.
            Listing::Same => {
                let may_be_hand_made = !self.ledger().has_risen && self.timestamp_ms.is_none();
                is_at_last && may_be_hand_made && last_read == Some(offset)
            }
            Listing::Other | Listing::Missed => is_at_last,
            Listing::BeforeLedger => false,
        }
    }

    /// Says whether the record follows the last one judged, and the partition was put in doubt when the backfill began.
    fn goes_on_in_doubt(&mut self, offset: i64) -> bool {
        let doubted_at = self.standing().keyless_doubt_before;
        self.standing().last_offset < Some(offset) && Some(doubted_at) >= self.ledger().backfill.since
    }

    /// Takes note of a record that has passed behind the top, at the time `now`.
    #[cold]
    pub(super) fn owe_what_follows(&mut self, reading: &Reading, now: Clock) {
        let Some((offset, top)) = self.offset.zip(self.ledger().top) else { return };
        self.ledger().backfill.reopen(offset, top, now, is_truncate(reading));
    }

    /// Says whether an earlier record that has passed since this one may have undone it.
    fn is_owed(&mut self, reading: &Reading, offset: i64) -> Result<bool, StateError> {
        let backfill = &self.ledger().backfill;
        let Some(since) = backfill.since.filter(|_| backfill.owes(offset)) else { return Ok(false) };
        if backfill.is_total || is_truncate(reading) {
            return Ok(true);
        }
        let may_be_forgotten = reading.row.is_some() && self.standing().kept_from > since;
        Ok(self.latest(reading.row, 0)?.map_or(may_be_forgotten, |latest| latest.clock() >= since))
    }

    /// The topic was made anew, or the broker has lost the log's end. Nothing from this offset on has been seen.
    #[cold]
    fn begin_other_log(&mut self, offset: i64, digest: Option<Digest>) -> Result<(), StateError> {
        let mut page = self.page_of(offset)?.clone();
        page.truncate(offset);
        digest.inspect(|&digest| page.push(offset, digest));
        let ledger = self.ledger();
        (ledger.top, ledger.open_page) = (Some(offset), page);
        (ledger.has_risen, ledger.has_fallen) = (false, true);
        ledger.unlisted_to = ledger.unlisted_to.min(Some(offset - 1));
        ledger.backfill.settle(offset..=i64::MAX);
        self.doubt_partition();
        Ok(())
    }

    #[inline(always)]
    fn raise_top(&mut self, offset: i64, digest: Option<Digest>) {
        let old_top = self.ledger().top.replace(offset);
        if let Some(closed) = old_top.map(Page::number_of).filter(|&number| number != Page::number_of(offset)) {
            let page = std::mem::take(&mut self.ledger().open_page);
            if digest.is_some() {
                self.memory.pages.put((self.partition, closed), page, self.settings.window);
            }
        }
        if let Some(digest) = digest {
            self.ledger().open_page.push(offset, digest);
        }
    }

    fn edit_page(&mut self, offset: i64, edit: impl FnOnce(&mut Page)) -> Result<(), StateError> {
        let mut page = self.page_of(offset)?.clone();
        edit(&mut page);
        if self.is_in_open_page(offset) {
            self.ledger().open_page = page;
        } else {
            self.memory.pages.put((self.partition, Page::number_of(offset)), page, self.settings.window);
        }
        Ok(())
    }

    /// A page that is missing was never written, or has been trimmed. That costs repeats, and never a change.
    fn page_of(&mut self, offset: i64) -> Result<&Page, StateError> {
        let id = (self.partition, Page::number_of(offset));
        if self.is_in_open_page(offset) {
            return Ok(&self.ledger().open_page);
        }
        if self.memory.pages.get(id).is_none() {
            let key = keys::of_ledger_page(&self.settings.stream, self.partition(), id.1);
            let stored = self.store.get(std::slice::from_ref(&key))?.pop().flatten();
            let page = stored.map(|stored| value::decode(&key, &stored)).transpose()?;
            self.memory.pages.note_fetched(id, page.unwrap_or_default());
        }
        Ok(self.memory.pages.get(id).expect("the page has just been fetched"))
    }

    fn is_in_open_page(&mut self, offset: i64) -> bool {
        self.ledger().top.map(Page::number_of) == Some(Page::number_of(offset))
    }

    #[inline(always)]
    pub(super) fn ledger(&mut self) -> &mut Ledger {
        &mut self.memory.partitions.all[self.partition].ledger
    }
}

fn is_truncate(reading: &Reading) -> bool {
    matches!(reading.event, Event::Change(change) if change.operation == Operation::Truncate)
}
