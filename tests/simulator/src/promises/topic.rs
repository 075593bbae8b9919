//! The model's count of the records without a key, over a whole topic and for each run.

use std::collections::HashMap;

use floodmark::dedup::Strategy;

use super::repeats::Terms;
use crate::{Delivered, Effect, Form};

#[derive(Default)]
pub struct Counts {
    /// How often each run has sent each look.
    sent: HashMap<(usize, u32), usize>,
    /// The looks and occurrences that have passed from a run that had sent their position from its start.
    passed: HashMap<(usize, usize), usize>,
}

/// Says whether a filter counts this record, or this tombstone's delete, over its topic.
pub fn is_counted(Terms { stream, settings, batch_starts }: Terms<'_>, record: &Delivered) -> bool {
    let sees_topic = batch_starts.is_none() && !settings.truncates_by_partition && !settings.gaps_hide_records;
    let is_row =
        matches!(record.truth.form, Form::Change { .. } | Form::Tombstone) && record.truth.effect != Effect::Clear;
    let is_dealt = record.truth.key.is_none() && (record.topic.partitions > 1 || !stream.tells_partitions);
    sees_topic
        && stream.shows_runs
        && is_row
        && is_dealt
        && matches!(settings.strategy, Strategy::Window | Strategy::Full)
}

impl Counts {
    /// Counts a record. Returns when as many had passed, if they have and its run is `whole` at its position.
    pub fn count(&mut self, record: &Delivered, is_whole: bool, passed_at: Option<usize>) -> Option<usize> {
        let sent = self.sent.entry((record.truth.look, record.truth.run)).or_default();
        *sent += 1;
        let name = is_whole.then_some((record.truth.look, *sent))?;
        let then = self.passed.get(&name).copied();
        let is_next = *sent == 1 || self.passed.contains_key(&(name.0, name.1 - 1));
        self.passed.extend(passed_at.filter(|_| is_next).map(|now| (name, now)));
        then
    }
}
