//! Chooses the rule for a record, and fetches the facts that the rule needs.

use super::decision::Decision;
use super::facts::{Delete, Earlier, Fate, Subject};
use super::history::History;
use super::marks::{self, Ruling};
use super::{bare_deletes, changes, doubt, events, keyless, markers, sinks, snapshots, tombstones, truncates, twins};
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
        lone @ Subject::Unnamed(Reason::LoneTombstone) => history.predecessor().map_or(lone, Subject::BareDelete),
        subject => subject,
    };
    let has_key = reading.row.is_some();
    let decision = match (history.enter(&subject), subject) {
        (Ok(()), Subject::Unnamed(Reason::Snapshot)) if history.is_onward() => snapshots::read(history.row()?),
        (Err(reason), _) | (_, Subject::Unnamed(reason)) => doubt::unnamed(reason, history.row()?),
        (_, Subject::Change { change, .. }) if drops_below_mark && is_below_mark(history, change) => {
            Decision::below_mark()
        }
        (_, Subject::Change { change, .. }) if change.is_truncate() => match history.earlier(&subject)? {
            Some(earlier) if sinks::ignores_doubt(&earlier, settings) && !earlier.is_this_record => {
                Decision::repeat(earlier.original)
            }
            earlier => truncates::decide(earlier, history.arrival(change), history.spread()),
        },
        (_, Subject::Change { change, .. }) => {
            let address = change.position.address;
            let occurrence = history.count(change, twins::trusts_key(change, has_key, settings));
            match history.earlier(&subject)? {
                Some(earlier) => judge_known(history, &earlier, settings, has_key, address)?,
                None if has_key => changes::unknown(address, occurrence, history.arrival(change), history.row()?),
                None => keyless::unknown(occurrence, history.arrival(change), || history.spread()),
            }
        }
        (_, Subject::Tombstone(Delete { fate: Fate::BelowMark, .. })) => Decision::below_mark(),
        (_, Subject::Tombstone(delete)) => match history.earlier(&subject)? {
            Some(earlier) => judge_known(history, &earlier, settings, has_key, delete.address)?,
            None => tombstones::unknown(delete, history.row()?),
        },
        (_, Subject::BareDelete(predecessor)) => match history.earlier(&subject)?.filter(bare_deletes::is_proof) {
            Some(earlier) => judge_known(history, &earlier, settings, has_key, 0)?,
            None => bare_deletes::unknown(predecessor, history.row()?),
        },
        (_, Subject::Marker(_)) => markers::decide(history.earlier(&subject)?),
        (_, Subject::Event(event)) => {
            let decision = match history.earlier(&subject)? {
                Some(earlier) if has_key => judge_known(history, &earlier, settings, has_key, 0)?,
                earlier => markers::decide(earlier),
            };
            events::in_order_of_runs(decision, history.run_is_behind(event.run))
        }
    };
    history.record(&subject, &decision);
    Ok(match subject {
        Subject::Change { change, .. } if decision.verdict.reason == Reason::New => {
            reason_of_new(history, change, has_key).into()
        }
        _ => decision.verdict,
    })
}

/// A change that is new to its partition is remembered as such, even if a sink may have had it.
#[inline(always)]
fn reason_of_new(history: &mut impl History, change: &Change, has_key: bool) -> Reason {
    if change.is_read && history.is_snapshot_again(change) {
        Reason::Snapshot
    } else if !has_key && history.may_be_dealt_elsewhere(change) {
        Reason::NoKey
    } else {
        Reason::New
    }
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
    settings: &Settings,
    has_key: bool,
    address: u64,
) -> Result<Decision, H::Error> {
    let ignores_doubt = sinks::ignores_doubt(earlier, settings);
    if !has_key {
        return Ok(keyless::known(earlier, history.spread(), ignores_doubt));
    }
    if ignores_doubt {
        return Ok(Decision::repeat(earlier.original));
    }
    let row = if changes::is_undisturbed(earlier) { None } else { history.row()? };
    Ok(changes::known(address, earlier, row))
}
