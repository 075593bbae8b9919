//! Promise 4.

use floodmark::record::Record;

use super::{Promise, Violation};
use crate::Stream;
use crate::stream::NUMBER_HEADER;

impl Stream {
    /// Returns the number of each record that a host wrote, and checks that it kept its bytes.
    ///
    /// A record is recognised by its header or, from a host without headers, by its topic, partition and offset.
    pub fn recognise<'a>(&self, output: impl IntoIterator<Item = Record<'a>>) -> Result<Vec<usize>, Violation> {
        let recognise = |written: Record<'a>| {
            let number = match written.headers.get(NUMBER_HEADER) {
                Some(digits) => str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()),
                None => (self.partition(written.topic, written.partition.unwrap_or(0)))
                    .find_map(|(number, record)| (Some(record.offset) == written.offset).then_some(number)),
            };
            let Some((number, read)) = number.and_then(|number| Some((number, self.records.get(number)?))) else {
                return Promise::NoRewriting.broken(format!("{written:?} is no record of the input"));
            };
            let has_its_headers = written.headers.0.is_empty() || written.headers.0 == read.headers;
            if written.key == read.key && written.value == read.value && has_its_headers {
                Ok(number)
            } else {
                Promise::NoRewriting.broken(format!("{read} came out as {written:?}"))
            }
        };
        output.into_iter().map(recognise).collect()
    }

    /// Checks that an output holds each record at most once, and in its partition's order.
    pub fn check_order(&self, output: &[usize]) -> Result<(), Violation> {
        let mut last = vec![None; self.lanes];
        match output.iter().find(|&&number| last[self.records[number].truth.lane].replace(number) >= Some(number)) {
            Some(&number) => Promise::NoRewriting.broken(format!("{} came out of order", self.records[number])),
            None => Ok(()),
        }
    }
}
