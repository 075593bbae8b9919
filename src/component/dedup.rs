//! Exports [`crate::dedup`].

use std::cell::RefCell;

use super::bindings::exports::floodmark::cdc::dedup as wit;
use super::{BrokerRecord, Component, Error, HostStore, Supply, with_record};
use crate::change::{Decoded, Identity, Locator};
use crate::dedup::{self, Filter, RECORDS_AHEAD, Verdict};
use crate::describe::Describer;
use crate::named;
use crate::named::reasons::{FROZEN, Later};
use crate::read::dump::{Dump, Joiner, Parser, Sieve};
use crate::read::packed;
use crate::read::record::Record;

impl wit::Guest for Component {
    type Filter = OpenFilter;

    fn status(stream: String) -> Result<Vec<wit::PartitionStatus>, Error> {
        Ok(dedup::status(&mut HostStore, &stream)?.into_iter().map(Into::into).collect())
    }

    fn reach(stream: String) -> Result<Vec<wit::PartitionReach>, Error> {
        Ok(dedup::reach(&mut HostStore, &stream)?.into_iter().map(Into::into).collect())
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
    /// These number the lines, and follow an array, across calls.
    dump: RefCell<(Parser, Joiner)>,
    /// The dump that `judge_dump` is in.
    sieve: RefCell<Sieve>,
    /// The later reasons of the last call that judged.
    later: RefCell<Later>,
    describer: RefCell<Option<Box<Describer>>>,
}

impl OpenFilter {
    /// Judges all the records, unless the host must first supply a schema. They start at `first` in the call.
    fn judge_each(&self, first: usize, records: &[Record<'_>], mut note: impl FnMut(Verdict)) -> Result<(), Error> {
        let (mut filter, mut later) = (self.filter.borrow_mut(), self.later.borrow_mut());
        Supply::with(|supply| {
            for (number, record) in records.iter().enumerate() {
                if supply.stops_at_value(record) {
                    break;
                }
                if number.is_multiple_of(RECORDS_AHEAD) {
                    filter.prepare_for(&records[number..]);
                }
                note(later.replace(first + number, filter.judge_with(record, &supply.schemas)?, FROZEN));
            }
            Ok(())
        })
    }
}

impl wit::GuestFilter for OpenFilter {
    fn open(settings: wit::Settings) -> Result<wit::Filter, Error> {
        Self::open_with(settings, Vec::new())
    }

    fn open_with(settings: wit::Settings, named: Vec<(String, String)>) -> Result<wit::Filter, Error> {
        let mut settings = settings.try_into()?;
        named::settings::apply(&mut settings, &named)?;
        let filter = Filter::open(HostStore, settings)?.into();
        let (dump, sieve, later, describer) = Default::default();
        Ok(wit::Filter::new(Self { filter, dump, sieve, later, describer }))
    }

    fn set_partition_count(&self, topic: String, count: u32) {
        self.filter.borrow_mut().set_partition_count(&topic, count);
    }

    fn identify_by(&self, position: Vec<String>, event_id: Option<String>) -> Result<(), Error> {
        let mut filter = self.filter.borrow_mut();
        let position = position.iter().map(locator).collect::<Result<_, _>>()?;
        let identity = Identity::new(position, event_id.as_ref().map(locator).transpose()?);
        let identity = identity.and_then(|it| it.ignoring(filter.identity().ignored().into()));
        filter.set_identity(identity.map_err(Error::Invalid)?);
        Ok(())
    }

    fn judge(&self, records: Vec<BrokerRecord>) -> Result<Vec<wit::Verdict>, Error> {
        let (mut verdicts, mut scratch) = (Vec::with_capacity(records.len()), Vec::new());
        self.later.take();
        for (place, record) in records.iter().enumerate() {
            let note = |verdict: Verdict| verdicts.push(verdict.into());
            with_record(record, &mut scratch, |record| self.judge_each(place, &[*record], note))?;
            if verdicts.len() == place {
                break;
            }
        }
        Ok(verdicts)
    }

    fn judge_packed(&self, data: Vec<u8>, index: Vec<u32>) -> Result<wit::PackedVerdicts, Error> {
        let records = packed::all_records(&data, &index)?;
        let mut verdicts = wit::PackedVerdicts::with_capacity(records.len());
        self.later.take();
        self.judge_each(0, &records, |verdict| verdicts.push(verdict))?;
        Ok(verdicts)
    }

    fn judge_described(&self, data: Vec<u8>, index: Vec<u32>, column: Option<String>) -> Result<wit::Described, Error> {
        let (records, mut filter) = (packed::all_records(&data, &index)?, self.filter.borrow_mut());
        let mut describer = self.describer.take().unwrap_or_default();
        Supply::with(|supply| {
            for record in &records {
                if supply.stops_at_value(record) {
                    break;
                }
                describer.judge(&mut filter, record, &supply.schemas, column.as_deref())?;
            }
            Ok::<_, Error>(())
        })?;
        let (described, mut later) = (describer.take(), Later::default());
        let mut verdicts = wit::PackedVerdicts::with_capacity(records.len());
        for (place, it) in described.descriptions.iter().enumerate() {
            verdicts.push(later.replace(place, it.verdict, FROZEN));
        }
        self.describer.replace(Some(describer));
        self.later.replace(later);
        Ok(wit::Described {
            verdicts,
            descriptions: described.descriptions.into_iter().map(Into::into).collect(),
            subjects: described.subjects.into_iter().map(Into::into).collect(),
            cells: described.cells.into_iter().map(Into::into).collect(),
        })
    }

    fn judge_lines(&self, text: String) -> Result<wit::Sifted, Error> {
        let ((parser, joiner), mut dump) = (&mut *self.dump.borrow_mut(), Dump::default());
        parser.read_rest(text.as_bytes(), &mut dump);
        let records = packed::all_records(dump.batch.data(), dump.batch.index())?;
        let (mut passes, mut reasons) = (Vec::with_capacity(records.len()), String::new());
        self.later.take();
        self.judge_each(0, &records, |verdict| {
            reasons.extend([verdict.reason.name(), "\n"]);
            passes.push(verdict.passes());
        })?;
        let unjudged = dump.places.get(passes.len());
        if let Some(unjudged) = unjudged {
            parser.go_back_to(unjudged.line);
        }
        let judged_text = &text.as_bytes()[..unjudged.map_or(text.len(), |place| place.span.start)];
        let mut passed = joiner.pieces(judged_text, &dump, passes.into_iter()).concat();
        passed.extend(passed.last().filter(|&&last| last != b'\n' && !dump.is_export).map(|_| b'\n'));
        Ok(wit::Sifted { passed: String::from_utf8(passed).expect("records end where characters do"), reasons })
    }

    fn judge_dump(&self, piece: Vec<u8>, is_last: bool) -> Result<wit::SiftedBytes, Error> {
        let (mut filter, mut later, mut reasons) = (self.filter.borrow_mut(), Later::default(), Vec::new());
        let passed = Supply::with(|supply| {
            self.sieve.borrow_mut().sift(&piece, is_last, |record| {
                if supply.stops_at_value(record) {
                    return Ok::<_, Error>(None);
                }
                let verdict = later.replace(reasons.len(), filter.judge_with(record, &supply.schemas)?, FROZEN);
                reasons.push(verdict.reason as u8);
                Ok(Some(verdict.passes()))
            })
        });
        self.later.replace(later);
        Ok(wit::SiftedBytes { passed: passed?, reasons })
    }

    fn judge_decoded(&self, changes: Vec<wit::DecodedChange>) -> Result<Vec<wit::Verdict>, Error> {
        let (mut filter, mut scratch) = (self.filter.borrow_mut(), Vec::new());
        self.later.take();
        let judge = |(place, change): (usize, &wit::DecodedChange)| {
            let (position, operation) = (change.position.into(), change.operation.into());
            let decoded = Decoded { source: &change.source, position, operation, content: &change.content };
            let verdict = with_record(&change.record, &mut scratch, |record| filter.judge_decoded(record, &decoded))?;
            Ok(self.later.borrow_mut().replace(place, verdict, FROZEN).into())
        };
        changes.iter().enumerate().map(judge).collect()
    }

    fn later_reasons(&self) -> Vec<(u32, String)> {
        self.later.borrow().0.clone()
    }

    fn commit(&self, bookmark: Option<Vec<u8>>) -> Result<(), Error> {
        Ok(self.filter.borrow_mut().commit(bookmark.as_deref())?)
    }

    fn rollback(&self) {
        self.filter.borrow_mut().rollback();
        self.sieve.take();
    }

    fn take_notices(&self) -> Vec<wit::Notice> {
        self.filter.borrow_mut().take_notices().into_iter().map(Into::into).collect()
    }

    fn stats(&self) -> Result<wit::Stats, Error> {
        let stats = self.filter.borrow_mut().stats()?;
        Ok(wit::Stats { counters: stats.counters.into(), remembered: stats.remembered, window: stats.window })
    }
}
