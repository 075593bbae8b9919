//! Judges a dump of any bytes, as it arrives.

use floodmark::dedup::Reason;

use crate::error::Error;
use crate::filter::Filter;
use crate::schemas::{NoSource, SchemaSource};

/// The verdicts on a piece of a dump.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sifted {
    /// The records that pass, as they came.
    pub passed: Vec<u8>,
    /// One for each record that the piece completed.
    pub reasons: Vec<Reason>,
}

impl Filter {
    /// Judges the next piece of a dump. A piece may end anywhere: the start of a record waits for its rest.
    pub fn judge_dump(&mut self, piece: &[u8], is_last: bool) -> Result<Sifted, Error> {
        self.judge_dump_asking(piece, is_last, None::<&mut NoSource>)
    }

    /// The same, with the schemas of `source`. After an error, roll back, or stop without a commit.
    pub fn judge_dump_with<S: SchemaSource>(
        &mut self,
        piece: &[u8],
        is_last: bool,
        source: &mut S,
    ) -> Result<Sifted, S::Error> {
        self.instance().enable_schemas()?;
        self.judge_dump_asking(piece, is_last, Some(source))
    }

    fn judge_dump_asking<S: SchemaSource>(
        &mut self,
        mut piece: &[u8],
        is_last: bool,
        mut source: Option<&mut S>,
    ) -> Result<Sifted, S::Error> {
        let mut sifted = Sifted::default();
        loop {
            let piece = std::mem::take(&mut piece);
            let answer =
                self.call(|filter, sandbox, handle| filter.call_judge_dump(sandbox, handle, piece, is_last))?;
            let answer = answer.map_err(Error::from)?;
            let verdicts = answer.reasons.into_iter().map(|number| Reason::ALL[usize::from(number)].into()).collect();
            sifted.reasons.extend(self.with_exact_reasons(verdicts)?.into_iter().map(|verdict| verdict.reason));
            sifted.passed.extend(answer.passed);
            let Some(id) = self.instance().wanted_schema()? else { return Ok(sifted) };
            self.instance().supply_from(&id, source.as_deref_mut())?;
        }
    }
}
