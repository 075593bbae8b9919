//! The filter under test.

use floodmark::dedup::{Filter, Settings};
use floodmark::record::Record;

use crate::{Disk, Topic};

/// An error from the filter, in words.
pub type Failure = Box<dyn std::error::Error>;

/// Opens a filter on a store, and tells it how many partitions each topic has.
pub type Open<'a> = &'a dyn Fn(Disk, &Settings, &[Topic]) -> Result<Box<dyn Subject>, Failure>;

/// What a host needs of a filter.
pub trait Subject {
    /// Says of each record whether it passes.
    fn judge(&mut self, records: &[Record<'_>]) -> Result<Vec<bool>, Failure>;

    /// Stores what has been judged, and `bookmark` with it.
    fn commit(&mut self, bookmark: Option<&[u8]>) -> Result<(), Failure>;

    /// Forgets what has been judged since the last commit.
    fn rollback(&mut self) -> Result<(), Failure>;
}

/// Opens the rules themselves, without WebAssembly.
pub fn native(disk: Disk, settings: &Settings, topics: &[Topic]) -> Result<Box<dyn Subject>, Failure> {
    let mut filter = Filter::open(disk, settings.clone())?;
    topics.iter().for_each(|topic| filter.set_partition_count(topic.name, topic.partitions));
    Ok(Box::new(filter))
}

impl Subject for Filter<Disk> {
    fn judge(&mut self, records: &[Record<'_>]) -> Result<Vec<bool>, Failure> {
        records.iter().map(|record| Ok(Filter::judge(self, record)?.passes())).collect()
    }

    fn commit(&mut self, bookmark: Option<&[u8]>) -> Result<(), Failure> {
        Ok(Filter::commit(self, bookmark)?)
    }

    fn rollback(&mut self) -> Result<(), Failure> {
        Filter::rollback(self);
        Ok(())
    }
}
