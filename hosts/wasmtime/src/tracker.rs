//! The `tracker` resource of `wit/watermarks.wit`.

use floodmark::watermarks::{Change, Delta, TrackerSettings};
use floodmark::{named, packed};
use wasmtime::component::ResourceAny;

use crate::bindings::exports::floodmark::cdc::watermarks::GuestTracker;
use crate::instance::{Sandbox, random_seed};
use crate::schemas::{NoSource, answer_all};
use crate::watermarks::{Reading, lift_delta, lift_reading, lower_changes};
use crate::{Batch, Error, Instance, SchemaSource, convert};

/// What a tracker has made of a batch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Answers {
    /// A line of JSON for each record, as `floodmark suppress` prints it.
    pub lines: String,
    /// How many records were judged.
    pub judged: usize,
    /// How many of those leave nothing to recompute.
    pub suppressed: usize,
    /// Each reason that the tracker has not given before, after the number of its record, from 0.
    pub reasons: Vec<(usize, String)>,
    /// The first record whose time is a number without a unit, and how to give one.
    pub lacks_unit: Option<(usize, String)>,
}

/// Follows one view through a stream. Judge records, recompute what is due, and then commit.
///
/// ```
/// use floodmark_host::view::{Delta, TrackerSettings};
/// use floodmark_host::{Batch, Instance, Record, Tracker, stores::MemoryStore};
///
/// let columns = vec!["day(created_at)".into()];
/// let settings = TrackerSettings { view: "totals".into(), columns, gathers: true, ..Default::default() };
/// let mut totals = Tracker::open_in(Instance::new(MemoryStore::default())?, settings)?;
///
/// let mut batch = Batch::default();
/// batch.push(&Record { key: b"1", value: br#"{"created_at":"2026-03-01T10:00:00Z","__op":"c"}"#, ..Record::default() });
/// totals.judge_batch(&batch)?;
/// assert_eq!(totals.due()?, Delta::Partitions(vec![vec!["2026-03-01".into()]]));
/// // Recompute that day, and only then:
/// totals.commit()?;
/// # Ok::<(), floodmark_host::Error>(())
/// ```
pub struct Tracker {
    instance: Instance,
    handle: ResourceAny,
}

impl Tracker {
    /// Opens a tracker in `instance`. If the settings' seed is zero, it draws a random one.
    pub fn open_in(mut instance: Instance, settings: TrackerSettings) -> Result<Self, Error> {
        let seed = if settings.seed == [0; 2] { random_seed()? } else { settings.seed };
        let (named, TrackerSettings { view, columns, .. }) = (named::tracker::list(&settings), settings);
        let handle = instance.call(|exports, sandbox| {
            exports.floodmark_cdc_watermarks().tracker().call_open(sandbox, &view, &columns, seed.into(), &named)
        })??;
        Ok(Self { instance, handle })
    }

    /// Says for each of Debezium's records what is left to recompute.
    pub fn judge_batch(&mut self, batch: &Batch) -> Result<Answers, Error> {
        self.judge_all(batch, None::<&mut NoSource>)
    }

    /// The same, with the Avro schemas of `source`. After an error, some records may have been judged: roll back.
    pub fn judge_batch_with<S: SchemaSource>(&mut self, batch: &Batch, source: &mut S) -> Result<Answers, S::Error> {
        self.judge_all(batch, Some(source))
    }

    /// As [`Tracker::judge_batch`], with each answer as a value in place of a line of JSON.
    pub fn read_batch(&mut self, batch: &Batch) -> Result<Vec<Reading>, Error> {
        answer_all(self, Self::instance, batch, None::<&mut NoSource>, Self::read_some)
    }

    /// The same, with the Avro schemas of `source`. After an error, some records may have been judged: roll back.
    pub fn read_batch_with<S: SchemaSource>(
        &mut self,
        batch: &Batch,
        source: &mut S,
    ) -> Result<Vec<Reading>, S::Error> {
        answer_all(self, Self::instance, batch, Some(source), Self::read_some)
    }

    /// Returns the survivors of each change.
    pub fn judge_changes(&mut self, changes: &[Change]) -> Result<Vec<Option<Delta>>, Error> {
        let changes = lower_changes(changes);
        let survivors =
            self.call(|tracker, sandbox, handle| tracker.call_judge_changes(sandbox, handle, &changes))??;
        survivors.into_iter().map(|delta| delta.map(lift_delta).transpose()).collect()
    }

    /// Returns all that is left to recompute since the last commit, each partition once, if the settings gather it.
    pub fn due(&mut self) -> Result<Delta, Error> {
        lift_delta(self.call(|tracker, sandbox, handle| tracker.call_due(sandbox, handle))?)
    }

    /// Says whether what waits for a commit takes all the memory that it should.
    pub fn is_full(&mut self) -> Result<bool, Error> {
        self.call(|tracker, sandbox, handle| tracker.call_is_full(sandbox, handle))
    }

    /// Stores the watermarks, and where the rows are. Call it once all that was left has been recomputed.
    pub fn commit(&mut self) -> Result<(), Error> {
        Ok(self.call(|tracker, sandbox, handle| tracker.call_commit(sandbox, handle))??)
    }

    /// Forgets all that has been judged since the last commit.
    pub fn rollback(&mut self) -> Result<(), Error> {
        self.call(|tracker, sandbox, handle| tracker.call_rollback(sandbox, handle))
    }

    /// Returns the instance that it runs in, which can read the view as of the last commit.
    pub fn instance(&mut self) -> &mut Instance {
        &mut self.instance
    }

    fn judge_all<S: SchemaSource>(&mut self, batch: &Batch, source: Option<&mut S>) -> Result<Answers, S::Error> {
        let mut progress = (self, Answers::default());
        let ask = |(this, all): &mut (&mut Self, Answers), batch: &Batch| {
            let some =
                this.call(|it, sandbox, handle| it.call_judge_packed(sandbox, handle, batch.data(), batch.index()))??;
            let in_batch = |(number, text): (u32, String)| (all.judged + number as usize, text);
            all.reasons.extend(some.reasons.into_iter().map(in_batch));
            all.lacks_unit = all.lacks_unit.take().or(some.lacks_unit.map(in_batch));
            all.lines += &some.lines;
            (all.judged, all.suppressed) =
                (all.judged + some.judged as usize, all.suppressed + some.suppressed as usize);
            Ok(vec![(); some.judged as usize])
        };
        answer_all(&mut progress, |(this, _)| this.instance(), batch, source, ask)?;
        Ok(progress.1)
    }

    /// Stops early if the component wants a schema.
    fn read_some(&mut self, batch: &Batch) -> Result<Vec<Reading>, Error> {
        let records = packed::all_records(batch.data(), batch.index()).map_err(|it| Error::Invalid(it.to_string()))?;
        let records = Vec::from_iter(records.iter().map(convert::broker_record));
        let readings = self.call(|tracker, sandbox, handle| tracker.call_judge(sandbox, handle, &records))??;
        readings.into_iter().map(lift_reading).collect()
    }

    fn call<T>(
        &mut self,
        method: impl FnOnce(GuestTracker<'_>, &mut Sandbox, ResourceAny) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        self.instance
            .call(|exports, sandbox| method(exports.floodmark_cdc_watermarks().tracker(), sandbox, self.handle))
    }
}
