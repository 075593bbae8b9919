//! Exports [`crate::dedup`].

mod convert;

use std::cell::RefCell;

use super::exports::floodmark::cdc::dedup as wit;
use super::{BrokerRecord, Component, Error, HostStore, with_record};
use crate::change::Decoded;
use crate::dedup::{self, Filter};
use crate::dump::{Dump, Parser};
use crate::packed;

impl wit::Guest for Component {
    type Filter = OpenFilter;

    fn status(stream: String) -> Result<Vec<wit::PartitionStatus>, Error> {
        Ok(dedup::status(&mut HostStore, &stream)?.into_iter().map(Into::into).collect())
    }

    fn bookmark(stream: String) -> Result<Option<Vec<u8>>, Error> {
        Ok(dedup::bookmark(&mut HostStore, &stream)?)
    }

    fn reset(stream: String, topic: String) -> Result<bool, Error> {
        Ok(dedup::reset(&mut HostStore, &stream, &topic)?)
    }
}

pub struct OpenFilter {
    filter: RefCell<Filter<HostStore>>,
    /// Numbers the lines across calls.
    parser: RefCell<Parser>,
}

impl wit::GuestFilter for OpenFilter {
    fn open(settings: wit::Settings) -> Result<wit::Filter, Error> {
        let filter = Filter::open(HostStore, settings.try_into()?)?;
        Ok(wit::Filter::new(Self { filter: filter.into(), parser: RefCell::default() }))
    }

    fn set_partition_count(&self, topic: String, count: u32) {
        self.filter.borrow_mut().set_partition_count(&topic, count);
    }

    fn judge(&self, records: Vec<BrokerRecord>) -> Result<Vec<wit::Verdict>, Error> {
        let (mut filter, mut scratch) = (self.filter.borrow_mut(), Vec::new());
        records.iter().map(|it| Ok(with_record(it, &mut scratch, |record| filter.judge(record))?.into())).collect()
    }

    fn judge_packed(&self, data: Vec<u8>, index: Vec<u32>) -> Result<wit::PackedVerdicts, Error> {
        let mut filter = self.filter.borrow_mut();
        let records = packed::records(&data, &index).collect::<Result<Vec<_>, _>>()?;
        let mut verdicts = wit::PackedVerdicts { reasons: Vec::with_capacity(records.len()), originals: Vec::new() };
        for record in &records {
            let verdict = filter.judge(record)?;
            verdicts.reasons.push(verdict.reason as u8);
            verdicts.originals.extend(verdict.original.map(wit::Original::from));
        }
        Ok(verdicts)
    }

    fn judge_lines(&self, text: String) -> Result<wit::Sifted, Error> {
        let (mut filter, mut dump) = (self.filter.borrow_mut(), Dump::default());
        self.parser.borrow_mut().read_rest(text.as_bytes(), &mut dump);
        let mut sifted = wit::Sifted { passed: String::with_capacity(text.len()), reasons: String::new() };
        for (record, place) in packed::records(dump.batch.data(), dump.batch.index()).zip(&dump.places) {
            let verdict = filter.judge(&record?)?;
            sifted.reasons.extend([verdict.reason.name(), "\n"]);
            if verdict.passes() {
                let lines = &text[place.span.clone()];
                sifted.passed.extend([lines, if lines.ends_with('\n') { "" } else { "\n" }]);
            }
        }
        Ok(sifted)
    }

    fn judge_decoded(&self, changes: Vec<wit::DecodedChange>) -> Result<Vec<wit::Verdict>, Error> {
        let (mut filter, mut scratch) = (self.filter.borrow_mut(), Vec::new());
        let judge = |change: &wit::DecodedChange| {
            let (position, operation) = (change.position.into(), change.operation.into());
            let decoded = Decoded { source: &change.source, position, operation, content: &change.content };
            Ok(with_record(&change.record, &mut scratch, |record| filter.judge_decoded(record, &decoded))?.into())
        };
        changes.iter().map(judge).collect()
    }

    fn commit(&self, bookmark: Option<Vec<u8>>) -> Result<(), Error> {
        Ok(self.filter.borrow_mut().commit(bookmark.as_deref())?)
    }

    fn rollback(&self) {
        self.filter.borrow_mut().rollback();
    }

    fn take_notices(&self) -> Vec<wit::Notice> {
        self.filter.borrow_mut().take_notices().into_iter().map(Into::into).collect()
    }

    fn stats(&self) -> Result<wit::Stats, Error> {
        let stats = self.filter.borrow_mut().stats()?;
        Ok(wit::Stats { counters: stats.counters.into(), remembered: stats.remembered, window: stats.window })
    }
}
