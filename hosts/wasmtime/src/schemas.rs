//! The functions of `wit/schemas.wit`, and the loop that answers them.

use crate::dedup::Verdict;
use crate::view::Reading;
use crate::{Batch, Error, Filter, Instance};

/// After a stop, the rest of a batch goes in pieces, so that many new schemas do not each cost a copy of it all.
const PIECE_RECORDS: usize = 64;

/// Where a host finds Avro schemas.
pub trait SchemaSource {
    /// Why it could not tell.
    type Error: From<Error>;

    /// Returns the schema with this id, after any that it refers to, or no text at all if there is none.
    fn fetch(&mut self, id: &str) -> Result<Vec<String>, Self::Error>;

    /// Hears why what it fetched is no Avro schema. If it returns no error, that schema's records pass.
    fn refused(&mut self, id: &str, cause: &str) -> Result<(), Self::Error>;
}

impl Filter {
    /// As [`Filter::judge_batch`], with the Avro schemas of `source`. After an error, some records may have been
    /// judged: roll back, or stop without a commit.
    pub fn judge_batch_with<S: SchemaSource>(
        &mut self,
        batch: &Batch,
        source: &mut S,
    ) -> Result<Vec<Verdict>, S::Error> {
        answer_all(self, Self::instance, batch, Some(source), Self::judge_some)
    }
}

impl Instance {
    /// As [`Instance::read_changes`], with the Avro schemas of `source`.
    pub fn read_changes_with<S: SchemaSource>(
        &mut self,
        columns: &[String],
        batch: &Batch,
        source: &mut S,
    ) -> Result<Vec<Reading>, S::Error> {
        answer_all(self, |this| this, batch, Some(source), |this, batch| this.read_some(columns, batch))
    }

    /// Answers for the id at which the last call stopped.
    fn supply_wanted<S: SchemaSource>(&mut self, source: Option<&mut S>) -> Result<(), S::Error> {
        let id = self.call(|exports, sandbox| exports.floodmark_cdc_schemas().call_wanted(sandbox))?;
        let id = id.ok_or_else(|| Error::Runtime("it left records unanswered, and wants no schema".into()))?;
        let Some(source) = source else { return Ok(self.supply(&id, &[])?) };
        match self.supply(&id, &source.fetch(&id)?) {
            Err(Error::Invalid(cause)) => source.refused(&id, &cause),
            outcome => Ok(outcome?),
        }
    }

    fn supply(&mut self, id: &str, texts: &[String]) -> Result<(), Error> {
        Ok(self.call(|exports, sandbox| exports.floodmark_cdc_schemas().call_supply(sandbox, id, texts))??)
    }
}

/// The source of a call that was given none, on an instance where an earlier call had one.
pub(crate) enum NoSource {}

impl SchemaSource for NoSource {
    type Error = Error;

    fn fetch(&mut self, _: &str) -> Result<Vec<String>, Error> {
        match *self {}
    }

    fn refused(&mut self, _: &str, _: &str) -> Result<(), Error> {
        match *self {}
    }
}

/// Gives `batch` to `ask`, and whatever that leaves unanswered again, once it has the schema that it stopped at.
pub(crate) fn answer_all<H, T, S: SchemaSource>(
    holder: &mut H,
    instance: impl Fn(&mut H) -> &mut Instance,
    batch: &Batch,
    mut source: Option<&mut S>,
    ask: impl Fn(&mut H, &Batch) -> Result<Vec<T>, Error>,
) -> Result<Vec<T>, S::Error> {
    if source.is_some() && !std::mem::replace(&mut instance(holder).has_schemas, true) {
        instance(holder).call(|exports, sandbox| exports.floodmark_cdc_schemas().call_enable(sandbox))?;
    }
    let (mut answers, mut given, mut piece) = (ask(holder, batch)?, batch.len(), Batch::default());
    while answers.len() < batch.len() {
        if answers.len() < given {
            instance(holder).supply_wanted(source.as_deref_mut())?;
        }
        given = batch.len().min(answers.len() + PIECE_RECORDS);
        piece.clear();
        (answers.len()..given).filter_map(|number| batch.get(number)).for_each(|record| piece.push(&record));
        answers.extend(ask(holder, &piece)?);
    }
    Ok(answers)
}
