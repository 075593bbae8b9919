//! After a failover, a copy keeps its GTID and all that it says, but has another server's file and position.
//!
//! So an unknown change is also looked for under its transaction. A transaction can say one thing several times, so
//! each record claims the next entry that no earlier one has claimed. The entries must be the transactions' own
//! changes, in order and once each, so any other record that passes puts those before it out of use.

use super::entry::Entry;
use super::window::Window;
use crate::change::{Change, Gtid, share_a_file};
use crate::dedup::Reason;
use crate::dedup::rules::Clock;

/// Finding the first of several twins walks past the rest, so more than this many pass.
pub const MAX_TWINS: u32 = 1_024;

/// How far a source's transactions have come.
#[derive(Debug, Clone, Copy)]
pub struct Transactions {
    /// The GTID of the last change that passed.
    pub passed: Gtid,
    /// The GTID of the last change that came. None if the next change is known to begin its transaction.
    pub present: Option<Gtid>,
    /// The entries from here on passed in order, and each transaction's from its start.
    pub ordered_from: Option<Clock>,
    /// The present transaction may claim entries from here on. None, once one of its changes has claimed nothing:
    /// a connector can resume inside a transaction, and what it then sends may be the twin of what it sent.
    pub unclaimed_from: Option<Clock>,
}

/// What bears on a change's claim, beside its transaction.
pub struct Claimant {
    /// It has no key, and its topic may have several partitions.
    pub is_dealt: bool,
    /// Only run ids show that the entries of one family are twins, and not copies from an earlier failover.
    pub has_run_ids: bool,
    /// The offsets have jumped, so an earlier part of its transaction may have gone by unseen.
    pub follows_gap: bool,
    /// The first address that its partition has seen.
    pub first_address: u64,
}

impl Transactions {
    /// Begins with a change whose entry has the clock `passed_at`, if that is its partition's very first record.
    /// Anywhere else, the filter may have joined inside the transaction.
    pub fn new(gtid: Gtid, passed_at: Option<Clock>) -> Self {
        Self { passed: gtid, present: Some(gtid), ordered_from: passed_at, unclaimed_from: None }
    }

    /// Takes note of a run's first change. `is_whole` says that the run has been seen in an earlier transaction.
    pub fn begin_run(&mut self, gtid: Option<Gtid>, is_whole: bool) {
        if is_whole {
            self.present = None;
        } else if gtid == self.present {
            // Copies from another server may now pass, and would be taken for twins.
            self.ordered_from = None;
        }
    }

    /// Returns the entry that this change made under another server's position, if there is one.
    #[inline(never)]
    pub fn claim(&self, change: &Change, claimant: Claimant, window: &mut Window) -> Option<Entry> {
        let (gtid, Claimant { is_dealt, has_run_ids, follows_gap, first_address }) = (change.gtid?, claimant);
        let from = if Some(gtid) == self.present { self.unclaimed_from? } else { self.ordered_from? };
        // A twin without a key may have been meant for another partition, and lost on its way. Its count proves
        // something only if the transaction is sent from its start.
        let is_from_start = self.present.is_none_or(|present| present == gtid || gtid.follows(present));
        if gtid.follows(self.passed) || change.is_truncate() || is_dealt && !is_from_start {
            return None;
        }
        let earlier =
            window.first_of_family(change.fingerprint.family, from, if has_run_ids { MAX_TWINS } else { 1 })?;
        // The partition may lack some of the transaction: those dealt elsewhere, or from before it was added.
        let address = change.position.address;
        let is_before_first = address <= first_address && share_a_file(address, first_address);
        if is_before_first || (is_dealt || follows_gap) && share_a_file(address, earlier.highest) {
            return None;
        }
        // Under its own position, the ordinary rules know it.
        window.find(change.fingerprint).is_none().then_some(earlier)
    }

    /// Takes note of the verdict on any change. `passed_at` is the clock of its entry, if it has passed.
    #[inline(never)]
    pub fn follow(&mut self, gtid: Option<Gtid>, reason: Reason, claimed: Option<Entry>, passed_at: Clock) {
        let goes_on = self.present.replace(gtid.unwrap_or(self.passed)) == gtid;
        self.unclaimed_from = claimed.filter(|_| !reason.passes()).map(|entry| entry.clock() + 1);
        if reason.passes() {
            self.ordered_from = match gtid.filter(|_| reason == Reason::New) {
                Some(gtid) if gtid.follows(self.passed) => self.ordered_from.or(Some(passed_at)),
                Some(gtid) if gtid == self.passed && goes_on => self.ordered_from,
                _ => None,
            };
            self.passed = gtid.unwrap_or(self.passed);
        }
    }
}
