//! A tombstone says nothing itself. It is named by the delete before it, and shares that delete's doubt.

use super::doubt::RowHistory;
use super::{Case, Ruling};
use crate::change::RowId;
use crate::dedup::Reason;
use crate::dedup::memory::{Flags, OpenDelete};

impl Case<'_> {
    pub(super) fn judge_tombstone(&mut self, row: Option<RowId>, delete: &OpenDelete) -> Ruling {
        let OpenDelete { source, address, .. } = *delete;
        let name = delete.fingerprint.tombstone();
        if delete.was_below_mark {
            return Ok(Reason::BelowMark.into());
        }
        if delete.was_unprovable {
            return self.pass_unnamed(row, Reason::LoneTombstone);
        }
        let mut history = None;
        if !delete.was_new {
            if let Some(earlier) = self.recall(source, name, address)? {
                return self.judge_known(source, row, &earlier, address);
            }
            history = self.row_history(source, row, address)?;
        }
        // A crash can fall between a delete and its tombstone, so a new one may follow a dropped delete.
        let (reason, (flags, highest)) = match history {
            Some(history) if history.fingerprint != delete.fingerprint => {
                (Reason::OutOfOrder, RowHistory::after_passing_again(Some(history), address))
            }
            Some(history) if history.is_in_doubt => {
                (Reason::New, RowHistory::after_passing_again(Some(history), address))
            }
            _ => (Reason::New, (Flags::default(), history.and_then(|history| history.highest).unwrap_or(address))),
        };
        let is_in_visit = self.source(source).visit.position.address == address;
        self.remember(source, name, row, highest, flags.with(Flags::NEWEST, flags.has(Flags::NEWEST) && is_in_visit));
        Ok(reason.into())
    }
}
