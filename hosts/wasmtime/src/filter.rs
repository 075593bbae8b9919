//! The `filter` resource of `wit/dedup.wit`.

use floodmark::change::Decoded;
use floodmark::dedup::{Original, Reason, Settings, Stats, Verdict};
use floodmark::named::{self, reasons};
use wasmtime::component::ResourceAny;

use crate::bindings::exports::floodmark::cdc::dedup::{GuestFilter, PackedVerdicts};
use crate::instance::{Sandbox, random_seed};
use crate::schemas::{NoSource, answer_all};
use crate::stores::Store;
use crate::{Batch, Component, DEFAULT_MEMORY_LIMIT_BYTES, Error, Instance, Notice, Record, convert};

/// A window entry, its indexes and its share of a long visit, with room for the allocator.
const MEMORY_BYTES_PER_CHANGE: usize = 200;

/// Takes the repeats out of one stream. Judge records, write those that pass, and then commit.
pub struct Filter {
    instance: Instance,
    handle: ResourceAny,
}

impl Filter {
    /// Opens a filter in the built-in component, with a limit on memory that suits the window.
    pub fn open(store: impl Store + Send + 'static, settings: Settings) -> Result<Self, Error> {
        Self::open_in(Instance::with(&Component::builtin()?, store, Self::memory_limit_bytes(&settings))?, settings)
    }

    /// Opens a filter in `instance`. If the settings' seed is zero, it draws a random one.
    pub fn open_in(mut instance: Instance, mut settings: Settings) -> Result<Self, Error> {
        if settings.seed == [0; 2] {
            settings.seed = random_seed()?;
        }
        settings.history.get_or_insert(instance.default_history());
        let (named, settings) = (named::settings::list(&settings), settings.into());
        let handle = instance.call(|exports, sandbox| {
            exports.floodmark_cdc_dedup().filter().call_open_with(sandbox, &settings, &named)
        })??;
        Ok(Self { instance, handle })
    }

    /// Returns a limit on memory that a filter with these settings does not reach in ordinary use.
    pub fn memory_limit_bytes(settings: &Settings) -> usize {
        DEFAULT_MEMORY_LIMIT_BYTES.saturating_add((settings.window as usize).saturating_mul(MEMORY_BYTES_PER_CHANGE))
    }

    /// Says how many partitions a topic has. Without a count, the filter reckons with several.
    pub fn set_partition_count(&mut self, topic: &str, count: u32) -> Result<(), Error> {
        self.call(|filter, sandbox, handle| filter.call_set_partition_count(sandbox, handle, topic, count))
    }

    /// Returns a verdict for each record.
    pub fn judge(&mut self, records: &[Record<'_>]) -> Result<Vec<Verdict>, Error> {
        let mut batch = Batch::default();
        records.iter().for_each(|record| batch.push(record));
        self.judge_batch(&batch)
    }

    /// The same, without a copy of the records.
    pub fn judge_batch(&mut self, batch: &Batch) -> Result<Vec<Verdict>, Error> {
        answer_all(self, Self::instance, batch, None::<&mut NoSource>, Self::judge_some)
    }

    /// Stops early if the component wants a schema.
    pub(crate) fn judge_some(&mut self, batch: &Batch) -> Result<Vec<Verdict>, Error> {
        let packed = self
            .call(|filter, sandbox, handle| filter.call_judge_packed(sandbox, handle, batch.data(), batch.index()))??;
        self.unpack(packed)
    }

    pub(crate) fn unpack(&mut self, packed: PackedVerdicts) -> Result<Vec<Verdict>, Error> {
        let mut originals = packed.originals.into_iter().map(Original::from);
        let verdict = |number: u8| {
            let reason = Reason::ALL[usize::from(number)];
            Verdict { reason, original: if reason == Reason::Repeat { originals.next() } else { None } }
        };
        self.with_exact_reasons(packed.reasons.into_iter().map(verdict).collect())
    }

    /// Returns a verdict for each change that the caller has decoded. The records' values and headers are not read.
    pub fn judge_decoded(&mut self, changes: &[(Record<'_>, Decoded<'_>)]) -> Result<Vec<Verdict>, Error> {
        let changes = changes.iter().map(convert::decoded_change).collect::<Result<Vec<_>, _>>()?;
        let verdicts = self.call(|filter, sandbox, handle| filter.call_judge_decoded(sandbox, handle, &changes))??;
        self.with_exact_reasons(verdicts.into_iter().map(Into::into).collect())
    }

    /// Returns the records of a dump that pass. `text` must hold whole records.
    pub fn sift(&mut self, text: &str) -> Result<String, Error> {
        // It could stop at an Avro record, and the text that it returns would not show that.
        if self.instance.has_schemas {
            return Err(Error::Invalid("a filter that has been given schemas judges batches, not text".into()));
        }
        Ok(self.call(|filter, sandbox, handle| filter.call_judge_lines(sandbox, handle, text))??.passed)
    }

    /// Stores all that has been judged, and `bookmark` with it. Call it once the output is written.
    pub fn commit(&mut self, bookmark: Option<&[u8]>) -> Result<(), Error> {
        Ok(self.call(|filter, sandbox, handle| filter.call_commit(sandbox, handle, bookmark))??)
    }

    /// Forgets all that has been judged since the last commit.
    pub fn rollback(&mut self) -> Result<(), Error> {
        self.call(|filter, sandbox, handle| filter.call_rollback(sandbox, handle))
    }

    /// Returns what an operator should hear of, since the last call.
    pub fn take_notices(&mut self) -> Result<Vec<Notice>, Error> {
        self.call(|filter, sandbox, handle| filter.call_take_notices(sandbox, handle))
    }

    /// Returns the filter's figures.
    pub fn stats(&mut self) -> Result<Stats, Error> {
        let stats = self.call(|filter, sandbox, handle| filter.call_stats(sandbox, handle))??;
        Ok(Stats { counters: stats.counters.into(), remembered: stats.remembered, window: stats.window })
    }

    /// Returns the instance that it runs in, whose views share its store.
    pub fn instance(&mut self) -> &mut Instance {
        &mut self.instance
    }

    /// Closes the filter, and loses what was not committed.
    pub fn into_store(self) -> Box<dyn Store + Send> {
        self.instance.into_store()
    }

    /// Asks the component only if this release has reasons that the WIT lacks.
    pub(crate) fn with_exact_reasons(&mut self, mut verdicts: Vec<Verdict>) -> Result<Vec<Verdict>, Error> {
        if Reason::ALL.len() > reasons::FROZEN {
            let later = self.call(|filter, sandbox, handle| filter.call_later_reasons(sandbox, handle))?;
            reasons::Later(later).restore(&mut verdicts);
        }
        Ok(verdicts)
    }

    pub(crate) fn call<T>(
        &mut self,
        method: impl FnOnce(GuestFilter<'_>, &mut Sandbox, ResourceAny) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        self.instance.call(|exports, sandbox| method(exports.floodmark_cdc_dedup().filter(), sandbox, self.handle))
    }
}
