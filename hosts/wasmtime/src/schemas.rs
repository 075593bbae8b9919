//! The functions of `wit/schemas.wit`, and the loop that answers them.

use floodmark::packed::Batch;

use crate::error::Error;
use crate::instance::Instance;

/// After a stop, the rest of a batch goes in pieces, so that many new schemas do not each cost a copy of it all.
const PIECE_RECORDS: usize = 64;

/// Where a host finds Avro schemas and `.proto` files.
pub trait SchemaSource {
    /// Why the source could not answer.
    type Error: From<Error>;

    /// Returns the schema with this id, after any that it refers to, or no text at all if there is none.
    fn fetch(&mut self, id: &str) -> Result<Vec<String>, Self::Error>;

    /// The same, for a source that has a use for the subject of the record: `TOPIC-value` or `TOPIC-key`.
    fn fetch_for(&mut self, id: &str, _subject: Option<&str>) -> Result<Vec<String>, Self::Error> {
        self.fetch(id)
    }

    /// Hears why a fetched text is no schema. If this method returns no error, that schema's records pass.
    fn refused(&mut self, id: &str, cause: &str) -> Result<(), Self::Error>;
}

impl Instance {
    pub(crate) fn enable_schemas(&mut self) -> Result<(), Error> {
        if !std::mem::replace(&mut self.has_schemas, true) {
            self.call(|exports, sandbox| exports.floodmark_cdc_schemas().call_enable(sandbox))?;
        }
        Ok(())
    }

    /// Returns the id at which the last call stopped.
    pub(crate) fn wanted_schema(&mut self) -> Result<Option<String>, Error> {
        self.call(|exports, sandbox| exports.floodmark_cdc_schemas().call_wanted(sandbox))
    }

    pub(crate) fn supply_from<S: SchemaSource>(&mut self, id: &str, source: Option<&mut S>) -> Result<(), S::Error> {
        let Some(source) = source else { return Ok(self.supply(id, &[])?) };
        let subject = self.call(|exports, sandbox| exports.floodmark_cdc_schemas().call_wanted_subject(sandbox))?;
        match self.supply(id, &source.fetch_for(id, subject.as_deref())?) {
            Err(Error::Invalid(cause)) => source.refused(id, &cause),
            outcome => Ok(outcome?),
        }
    }

    fn supply(&mut self, id: &str, texts: &[String]) -> Result<(), Error> {
        Ok(self.call(|exports, sandbox| exports.floodmark_cdc_schemas().call_supply(sandbox, id, texts))??)
    }
}

/// Stands in for the schema source in a call without one, on an instance that has schemas enabled.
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

/// Gives `batch` to `ask`. Whenever the component stops for a schema, supplies the schema and asks about the rest.
pub(crate) fn answer_all<H, T, S: SchemaSource>(
    holder: &mut H,
    instance: impl Fn(&mut H) -> &mut Instance,
    batch: &Batch,
    mut source: Option<&mut S>,
    ask: impl Fn(&mut H, &Batch) -> Result<Vec<T>, Error>,
) -> Result<Vec<T>, S::Error> {
    if source.is_some() {
        instance(holder).enable_schemas()?;
    }
    let (mut answers, mut given, mut piece) = (ask(holder, batch)?, batch.len(), Batch::default());
    while answers.len() < batch.len() {
        if answers.len() < given {
            let id = instance(holder).wanted_schema()?;
            let id = id.ok_or_else(|| Error::Runtime("it left records unanswered, and wants no schema".into()))?;
            instance(holder).supply_from(&id, source.as_deref_mut())?;
        }
        given = batch.len().min(answers.len() + PIECE_RECORDS);
        piece.clear();
        (answers.len()..given).filter_map(|number| batch.get(number)).for_each(|record| piece.push(&record));
        answers.extend(ask(holder, &piece)?);
    }
    Ok(answers)
}
