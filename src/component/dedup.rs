//! Exports [`crate::dedup`].

use std::cell::RefCell;

use super::bindings::exports::floodmark::cdc::dedup as wit;
use super::{BrokerRecord, Component, Error, HostStore, Supply, with_record};
use crate::change::{Decoded, Identity, Locator};
use crate::dedup::{self, Filter, Verdict};
use crate::read::dump::{Dump, Parser};
use crate::read::packed;
use crate::read::record::Record;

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

fn locator(text: impl AsRef<str>) -> Result<Locator, Error> {
    text.as_ref().parse().map_err(|wanted| Error::Invalid(format!("{:?} is not {wanted}", text.as_ref())))
}

pub struct OpenFilter {
    filter: RefCell<Filter<HostStore>>,
    /// Numbers the lines across calls.
    parser: RefCell<Parser>,
}

impl OpenFilter {
    /// Returns how many it has judged: all, unless the host must first supply a schema.
    #[inline]
    fn judge_each(&self, records: &[Record<'_>], mut note: impl FnMut(Verdict)) -> Result<usize, Error> {
        let mut filter = self.filter.borrow_mut();
        Supply::with(|supply| {
            for (judged, record) in records.iter().enumerate() {
                if supply.stops_at_value(record) {
                    return Ok(judged);
                }
                note(filter.judge_with(record, &supply.schemas)?);
            }
            Ok(records.len())
        })
    }
}

impl wit::GuestFilter for OpenFilter {
    fn open(settings: wit::Settings) -> Result<wit::Filter, Error> {
        let filter = Filter::open(HostStore, settings.try_into()?)?;
        Ok(wit::Filter::new(Self { filter: filter.into(), parser: RefCell::default() }))
    }

    fn set_partition_count(&self, topic: String, count: u32) {
        self.filter.borrow_mut().set_partition_count(&topic, count);
    }

    fn set_default_partition_count(&self, count: u32) {
        self.filter.borrow_mut().set_default_partition_count(count);
    }

    fn set_reread_depth(&self, offsets: u32) {
        self.filter.borrow_mut().set_reread_depth(offsets);
    }

    fn identify_by(&self, position: Vec<String>, event_id: Option<String>) -> Result<(), Error> {
        let mut filter = self.filter.borrow_mut();
        let position = position.iter().map(locator).collect::<Result<_, _>>()?;
        let identity = Identity::new(position, event_id.as_ref().map(locator).transpose()?);
        let identity = identity.and_then(|it| it.ignoring(filter.identity().ignored().into()));
        filter.set_identity(identity.map_err(Error::Invalid)?);
        Ok(())
    }

    fn ignore(&self, places: Vec<String>) -> Result<(), Error> {
        let mut filter = self.filter.borrow_mut();
        let identity = filter.identity().clone().ignoring(places.iter().map(locator).collect::<Result<_, _>>()?);
        filter.set_identity(identity.map_err(Error::Invalid)?);
        Ok(())
    }

    fn judge(&self, records: Vec<BrokerRecord>) -> Result<Vec<wit::Verdict>, Error> {
        let (mut verdicts, mut scratch) = (Vec::with_capacity(records.len()), Vec::new());
        for record in &records {
            let note = |verdict: Verdict| verdicts.push(verdict.into());
            if with_record(record, &mut scratch, |record| self.judge_each(&[*record], note))? == 0 {
                break;
            }
        }
        Ok(verdicts)
    }

    fn judge_packed(&self, data: Vec<u8>, index: Vec<u32>) -> Result<wit::PackedVerdicts, Error> {
        let records = packed::all_records(&data, &index)?;
        let mut verdicts = wit::PackedVerdicts { reasons: Vec::with_capacity(records.len()), originals: Vec::new() };
        self.judge_each(&records, |verdict| {
            verdicts.reasons.push(verdict.reason as u8);
            verdicts.originals.extend(verdict.original.map(wit::Original::from));
        })?;
        Ok(verdicts)
    }

    fn judge_lines(&self, text: String) -> Result<wit::Sifted, Error> {
        let (mut parser, mut dump) = (self.parser.borrow_mut(), Dump::default());
        parser.read_rest(text.as_bytes(), &mut dump);
        let records = packed::all_records(dump.batch.data(), dump.batch.index())?;
        let mut sifted = wit::Sifted { passed: String::with_capacity(text.len()), reasons: String::new() };
        let mut places = dump.places.iter();
        self.judge_each(&records, |verdict| {
            sifted.reasons.extend([verdict.reason.name(), "\n"]);
            if let Some(place) = places.next().filter(|_| verdict.passes()) {
                let lines = &text[place.span.clone()];
                sifted.passed.extend([lines, if lines.ends_with('\n') { "" } else { "\n" }]);
            }
        })?;
        if let Some(unjudged) = places.next() {
            *parser = Parser::after(unjudged.line - 1);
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
