//! After a failover, a copy keeps its GTID and all that it says, but has another server's file and position.
//!
//! So an unknown change is also looked for under its transaction. A transaction can say one thing several times, so
//! each record claims the next entry that no earlier one has claimed. The entries must be the transactions' own
//! changes, in order and once each, so any other record that passes puts those before it out of use.

use serde::{Deserialize, Serialize};

use super::{Case, Ruling};
use crate::change::{Change, Gtid, Operation, RowId, share_a_file};
use crate::dedup::memory::{Clock, Entry};
use crate::dedup::{Reason, Verdict};

/// Finding the first of several twins walks past the rest, so more than this many pass.
pub const MAX_TWINS: u32 = 1_024;

/// How far a source's transactions have come.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Transactions {
    /// That of the last change that passed.
    passed: Gtid,
    /// That of the last change that came, unless the next is known to begin its transaction.
    present: Option<Gtid>,
    /// The entries from here on passed in order, and each transaction's from its start.
    ordered_from: Option<Clock>,
    /// The present transaction may claim entries from here on. None, once one of its changes has claimed nothing:
    /// a connector can resume inside a transaction, and what it then sends may be the twin of what it sent.
    unclaimed_from: Option<Clock>,
}

impl Transactions {
    /// Takes note of a run's first change. `is_whole` says that the run has been seen in an earlier transaction.
    pub fn begin_run(&mut self, gtid: Option<Gtid>, is_whole: bool) {
        if is_whole {
            self.present = None;
        } else if gtid == self.present {
            // Copies from another server may now pass, and would be taken for twins.
            self.ordered_from = None;
        }
    }
}

impl Case<'_> {
    /// Returns the entry that this change made under another server's position, if there is one.
    #[inline(never)]
    pub(super) fn claim(&mut self, source: usize, row: Option<RowId>, change: &Change) -> Option<Entry> {
        let (gtid, state) = (change.gtid?, self.source(source).transactions?);
        let from = if Some(gtid) == state.present { state.unclaimed_from? } else { state.ordered_from? };
        // A twin without a key may have been meant for another partition, and lost on its way. Its count proves
        // something only if the transaction is sent from its start.
        let is_from_start = state.present.is_none_or(|present| present == gtid || gtid.follows(present));
        let is_dealt = row.is_none() && self.topic_may_have_several_partitions();
        if gtid.follows(state.passed) || change.operation == Operation::Truncate || is_dealt && !is_from_start {
            return None;
        }
        // Only run ids show that the entries of one family are twins, and not copies from an earlier failover.
        let most = if self.source(source).runs.is_followed { MAX_TWINS } else { 1 };
        let earlier = self.memory.window.first_of_family(change.fingerprint.family, from, most)?;
        // The partition may lack some of the transaction: those dealt elsewhere, or from before it was added.
        let (address, first) = (change.position.address, self.source(source).first.map_or(0, |first| first.address));
        let is_before_first = address <= first && share_a_file(address, first);
        if is_before_first || is_dealt && share_a_file(address, earlier.highest) {
            return None;
        }
        // Under its own position, the ordinary rules know it.
        self.memory.window.find(change.fingerprint).is_none().then_some(earlier)
    }

    #[cold]
    pub(super) fn judge_claimed(
        &mut self,
        source: usize,
        row: Option<RowId>,
        earlier: &Entry,
        change: &Change,
    ) -> Ruling {
        self.note_replay(source);
        self.judge_known(source, row, earlier, change.position.address)
    }

    /// Takes note of the verdict on any change of a source that has shown a GTID.
    #[inline(never)]
    pub(super) fn follow_transactions(
        &mut self,
        source: usize,
        gtid: Option<Gtid>,
        verdict: Verdict,
        claimed: Option<Entry>,
    ) {
        // The clock of its entry, if it has passed.
        let passed_at = self.memory.window.clock().saturating_sub(1);
        // Anywhere but at a partition's very start, the filter may have joined inside the transaction.
        let ordered_from = (self.offset == Some(0)).then_some(passed_at);
        let slot = &mut self.source(source).transactions;
        *slot = slot.or(gtid.map(|passed| Transactions { passed, present: gtid, ordered_from, unclaimed_from: None }));
        let Some(state) = slot else { return };
        let goes_on = state.present.replace(gtid.unwrap_or(state.passed)) == gtid;
        state.unclaimed_from = claimed.filter(|_| !verdict.passes()).map(|entry| entry.clock() + 1);
        if verdict.passes() {
            state.ordered_from = match gtid.filter(|_| verdict.reason == Reason::New) {
                Some(gtid) if gtid.follows(state.passed) => state.ordered_from.or(Some(passed_at)),
                Some(gtid) if gtid == state.passed && goes_on => state.ordered_from,
                _ => None,
            };
            state.passed = gtid.unwrap_or(state.passed);
        }
    }
}
