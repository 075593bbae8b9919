//! Chooses the rule for a record, and fetches the facts that the rule needs.

use super::decision::Decision;
use super::facts::{Delete, Earlier, Fate, Subject};
use super::history::History;
use super::marks::{self, Ruling};
use super::{changes, doubt, events, keyless, markers, tombstones, truncates, twins};
use crate::change::{Change, Event, Operation, Reading};
use crate::dedup::{Reason, Settings, Verdict};

/// Judges the record at which `history` is open, and has it remembered.
#[inline(always)]
pub fn judge<H: History>(
    history: &mut H,
    reading: &Reading,
    settings: &Settings,
    drops_below_mark: bool,
) -> Result<Verdict, H::Error> {
    let delete = history.take_delete();
    let subject = match subject_of(&reading.event, delete.as_ref()) {
        Subject::Unnamed(Reason::Heartbeat) => return Ok(Reason::Heartbeat.into()),
        // No replay brings a snapshot's read again, so only a reader that goes back can make it an old copy.
        Subject::Unnamed(Reason::Snapshot) if history.is_onward() => return Ok(Reason::Snapshot.into()),
        subject => subject,
    };
    let has_key = reading.row.is_some();
    let decision = match (history.enter(&subject), subject) {
        (Err(reason), _) | (_, Subject::Unnamed(reason)) => doubt::unnamed(reason, history.row()?),
        (_, Subject::Change { change, .. }) if drops_below_mark && is_below_mark(history, change) => {
            Decision::below_mark()
        }
        (_, Subject::Change { change, .. }) if change.is_truncate() => {
            truncates::decide(history.earlier(&subject)?, history.arrival(change), history.spread())
        }
        (_, Subject::Change { change, .. }) => {
            let address = change.position.address;
            let occurrence = history.count(change, twins::trusts_key(change, has_key, settings));
            match history.earlier(&subject)? {
                Some(earlier) => judge_known(history, &earlier, has_key, address)?,
                None if has_key => changes::unknown(address, occurrence, history.arrival(change), history.row()?),
                None => keyless::unknown(occurrence, history.arrival(change), || history.spread()),
            }
        }
        (_, Subject::Tombstone(Delete { fate: Fate::BelowMark, .. })) => Decision::below_mark(),
        (_, Subject::Tombstone(delete)) => match history.earlier(&subject)? {
            Some(earlier) => judge_known(history, &earlier, has_key, delete.address)?,
            None => tombstones::unknown(delete, history.row()?),
        },
        (_, Subject::Marker(_)) => markers::decide(history.earlier(&subject)?),
        (_, Subject::Event(event)) => {
            let decision = match history.earlier(&subject)? {
                Some(earlier) if has_key => judge_known(history, &earlier, has_key, 0)?,
                earlier => markers::decide(earlier),
            };
            events::in_order_of_runs(decision, history.run_is_behind(event.run))
        }
    };
    history.record(&subject, &decision);
    Ok(decision.verdict)
}

#[inline(always)]
fn subject_of<'a>(event: &'a Event, delete: Option<&'a Delete>) -> Subject<'a> {
    Subject::Unnamed(match (event, delete) {
        (Event::Change(change), _) => {
            return Subject::Change { change, awaits_tombstone: change.operation == Operation::Delete };
        }
        (Event::Tombstone(Some(change)), None) => return Subject::Change { change, awaits_tombstone: false },
        (Event::Tombstone(_), Some(delete)) if delete.fate != Fate::Uncounted => return Subject::Tombstone(delete),
        (Event::Marker(name), _) => return Subject::Marker(*name),
        (Event::Identified(event), _) => return Subject::Event(event),
        (Event::Tombstone(_), _) => Reason::LoneTombstone,
        (Event::Snapshot, _) => Reason::Snapshot,
        (Event::Heartbeat, _) => Reason::Heartbeat,
        (Event::NoPosition, _) => Reason::NoPosition,
        (Event::UnknownConnector, _) => Reason::UnknownConnector,
        (Event::UnknownSchema, _) => Reason::UnknownSchema,
        (Event::NoProof, _) => Reason::NoProof,
        (Event::Unreadable, _) => Reason::Unreadable,
    })
}

fn is_below_mark(history: &mut impl History, change: &Change) -> bool {
    match history.mark(change).map_or(Ruling::Judge, marks::decide) {
        Ruling::Judge => false,
        Ruling::Drop => true,
        Ruling::DropUnlessRewound { sign } => !history.may_have_rewound(change, sign),
    }
}

fn judge_known<H: History>(
    history: &mut H,
    earlier: &Earlier,
    has_key: bool,
    address: u64,
) -> Result<Decision, H::Error> {
    if !has_key {
        return Ok(keyless::known(earlier, history.spread()));
    }
    let row = if changes::is_undisturbed(earlier) { None } else { history.row()? };
    Ok(changes::known(address, earlier, row))
}
