//! The functions of `wit/watermarks.wit`, which gives their rules.

use floodmark::watermarks::{Change, Delta, KeyValue, Partition, ViewSummary, Watermark};

use crate::bindings::exports::floodmark::cdc::watermarks as wit;
use crate::instance::Sandbox;
use crate::schemas::{NoSource, answer_all};
use crate::{Batch, Error, Instance};

/// What a Debezium record means for a view.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    /// The record's commit time. Without a time, recompute the delta and leave the watermarks as they are.
    pub source_ts: Option<i64>,
    /// The partitions that the record touches.
    pub delta: Delta,
    /// Why the record cannot be suppressed, if it cannot: one of a few sentences.
    pub reason: Option<String>,
}

impl Reading {
    /// Returns the change to judge and commit, if the record gave its commit time.
    pub fn change(&self) -> Option<Change> {
        Some(Change { source_ts: self.source_ts?, delta: self.delta.clone() })
    }
}

/// The watermarks of one materialized view.
pub struct View<'a> {
    instance: &'a mut Instance,
    name: &'a str,
}

impl Instance {
    /// Returns a view. Any name will do, and it needs no creating.
    pub fn view<'a>(&'a mut self, name: &'a str) -> View<'a> {
        View { instance: self, name }
    }

    /// Reads Debezium records as changes to a view that is partitioned by `columns`.
    pub fn read_changes(&mut self, columns: &[String], batch: &Batch) -> Result<Vec<Reading>, Error> {
        answer_all(self, |this| this, batch, None::<&mut NoSource>, |this, batch| this.read_some(columns, batch))
    }

    /// Stops early if the component wants a schema.
    pub(crate) fn read_some(&mut self, columns: &[String], batch: &Batch) -> Result<Vec<Reading>, Error> {
        let readings = self.call(|exports, sandbox| {
            exports.floodmark_cdc_watermarks().call_read_packed(sandbox, columns, batch.data(), batch.index())
        })??;
        readings.into_iter().map(lift_reading).collect()
    }

    /// Lists the views that have a watermark or remember rows, by name.
    pub fn views(&mut self) -> Result<Vec<ViewSummary>, Error> {
        let views = self.call(|exports, sandbox| exports.floodmark_cdc_watermarks().call_views(sandbox))??;
        let summary = |wit::ViewSummary { name, partitions, oldest }| {
            Ok(ViewSummary { name, partitions, oldest: oldest.map(lift_watermark).transpose()? })
        };
        views.into_iter().map(summary).collect()
    }
}

impl View<'_> {
    /// Drops the partitions that have applied something newer, advances the rest at once, and returns them.
    pub fn suppress(&mut self, source_ts: i64, delta: &Delta) -> Result<Option<Delta>, Error> {
        let delta = lower_delta(delta);
        self.call(|guest, sandbox, view| guest.call_suppress(sandbox, view, source_ts, &delta))??
            .map(lift_delta)
            .transpose()
    }

    /// Returns what [`View::suppress`] would return for each change in turn, and stores nothing.
    pub fn judge(&mut self, changes: &[Change]) -> Result<Vec<Option<Delta>>, Error> {
        let changes = lower_changes(changes);
        let survivors = self.call(|guest, sandbox, view| guest.call_judge(sandbox, view, &changes))??;
        survivors.into_iter().map(|delta| delta.map(lift_delta).transpose()).collect()
    }

    /// Advances the watermarks, once the survivors of these changes are recomputed.
    pub fn commit(&mut self, changes: &[Change]) -> Result<(), Error> {
        let changes = lower_changes(changes);
        Ok(self.call(|guest, sandbox, view| guest.call_commit(sandbox, view, &changes))??)
    }

    /// Returns the least watermark, if there is any.
    pub fn oldest(&mut self) -> Result<Option<Watermark>, Error> {
        self.call(|guest, sandbox, view| guest.call_oldest(sandbox, view))??.map(lift_watermark).transpose()
    }

    /// Removes the watermarks of some partitions, and returns how many had one.
    pub fn forget(&mut self, partitions: &[Partition]) -> Result<u64, Error> {
        let partitions: Vec<_> = partitions.iter().map(lower_partition).collect();
        Ok(self.call(|guest, sandbox, view| guest.call_forget(sandbox, view, &partitions))??)
    }

    /// Removes the watermarks below `source_ts`, and returns how many. Rows that were deleted before then go too.
    pub fn forget_older(&mut self, source_ts: i64) -> Result<u64, Error> {
        Ok(self.call(|guest, sandbox, view| guest.call_forget_older(sandbox, view, source_ts))??)
    }

    /// Removes the whole view.
    pub fn forget_all(&mut self) -> Result<(), Error> {
        Ok(self.call(|guest, sandbox, view| guest.call_forget_view(sandbox, view))??)
    }

    fn call<T>(
        &mut self,
        function: impl FnOnce(&wit::Guest, &mut Sandbox, &str) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        self.instance.call(|exports, sandbox| function(exports.floodmark_cdc_watermarks(), sandbox, self.name))
    }
}

pub(crate) fn lower_changes(changes: &[Change]) -> Vec<wit::Change> {
    changes
        .iter()
        .map(|change| wit::Change { source_ts: change.source_ts, delta: lower_delta(&change.delta) })
        .collect()
}

fn lower_delta(delta: &Delta) -> wit::Delta {
    match delta {
        Delta::WholeView => wit::Delta::WholeView,
        Delta::Partitions(partitions) => wit::Delta::Partitions(partitions.iter().map(lower_partition).collect()),
    }
}

fn lower_partition(partition: &Partition) -> wit::Partition {
    let lower = |value: &KeyValue| match value {
        KeyValue::Null => wit::KeyValue::Null,
        KeyValue::Boolean(value) => wit::KeyValue::Boolean(*value),
        KeyValue::Integer(value) => wit::KeyValue::Integer(*value),
        KeyValue::Number(number) => wit::KeyValue::Number(number.as_str().into()),
        KeyValue::Text(text) => wit::KeyValue::Text(text.clone()),
    };
    partition.iter().map(lower).collect()
}

pub(crate) fn lift_reading(wit::Reading { source_ts, delta, reason }: wit::Reading) -> Result<Reading, Error> {
    Ok(Reading { source_ts, delta: lift_delta(delta)?, reason })
}

pub(crate) fn lift_delta(delta: wit::Delta) -> Result<Delta, Error> {
    match delta {
        wit::Delta::WholeView => Ok(Delta::WholeView),
        wit::Delta::Partitions(all) => {
            all.into_iter().map(lift_partition).collect::<Result<_, _>>().map(Delta::Partitions)
        }
    }
}

fn lift_partition(partition: wit::Partition) -> Result<Partition, Error> {
    let lift = |value| match value {
        wit::KeyValue::Null => Ok(KeyValue::Null),
        wit::KeyValue::Boolean(value) => Ok(value.into()),
        wit::KeyValue::Integer(value) => Ok(value.into()),
        wit::KeyValue::Number(spelling) => KeyValue::number(&spelling).map_err(|cause| Error::State(cause.to_string())),
        wit::KeyValue::Text(text) => Ok(KeyValue::Text(text)),
    };
    partition.into_iter().map(lift).collect()
}

fn lift_watermark(watermark: wit::Watermark) -> Result<Watermark, Error> {
    Ok(Watermark { source_ts: watermark.source_ts, partition: lift_partition(watermark.partition)? })
}
