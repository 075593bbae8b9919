//! The calls that fetch Avro schemas as the records need them.

use floodmark::dedup::Verdict;
use floodmark::packed::Batch;

use crate::filter::Filter;
use crate::instance::Instance;
use crate::schemas::{SchemaSource, answer_all};
use crate::watermarks::Reading;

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
}
