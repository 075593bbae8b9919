//! Takes a dump in pieces that end anywhere, and gives back the text of the records that pass.

use super::{Dump, Joiner, Parser, TooLong};
use crate::read::record::Record;

/// Holds what has come of a dump, and has not been answered.
///
/// ```
/// use floodmark::{dump::{Sieve, TooLong}, record::Record};
///
/// let is_odd = |record: &Record<'_>| Ok::<_, TooLong>(Some(record.value[1] % 2 == 1));
/// let mut sieve = Sieve::default();
/// assert_eq!(sieve.sift(b"#1\n#2\n#", false, is_odd)?, b"#1\n");
/// assert_eq!(sieve.sift(b"3", true, is_odd)?, b"#3\n");
/// # Ok::<(), TooLong>(())
/// ```
#[derive(Debug, Default)]
pub struct Sieve {
    parser: Parser,
    joiner: Joiner,
    text: Vec<u8>,
    /// The length of the text that `dump` was read from.
    used: usize,
    dump: Dump,
    /// The answers so far for the records of `dump`.
    passes: Vec<bool>,
}

impl Sieve {
    /// Asks `judge` whether each whole record passes. If it has no answer yet, the next call asks again from there.
    /// After the last piece or an error, the next piece begins another dump.
    pub fn sift<E: From<TooLong>>(
        &mut self,
        piece: &[u8],
        is_last: bool,
        mut judge: impl FnMut(&Record<'_>) -> Result<Option<bool>, E>,
    ) -> Result<Vec<u8>, E> {
        let (mut rest, mut passed) = (std::mem::take(self), Vec::new());
        rest.text.extend_from_slice(piece);
        while rest.answer(is_last, &mut judge, &mut passed)? && is_last {
            if rest.text.is_empty() {
                return Ok(passed);
            }
        }
        *self = rest;
        Ok(passed)
    }

    /// Says whether every record that has been read has its answer.
    fn answer<E: From<TooLong>>(
        &mut self,
        is_last: bool,
        judge: &mut impl FnMut(&Record<'_>) -> Result<Option<bool>, E>,
        passed: &mut Vec<u8>,
    ) -> Result<bool, E> {
        if self.used == 0 {
            self.read(is_last)?;
        }
        while let Some(record) = self.dump.batch.get(self.passes.len()) {
            let Some(passes) = judge(&record)? else { return Ok(false) };
            self.passes.push(passes);
        }
        let pieces = self.joiner.pieces(&self.text[..self.used], &self.dump, self.passes.drain(..));
        pieces.into_iter().for_each(|piece| passed.extend_from_slice(piece));
        self.text.drain(..std::mem::take(&mut self.used));
        self.dump.clear();
        Ok(true)
    }

    fn read(&mut self, is_last: bool) -> Result<(), TooLong> {
        if !is_last {
            return self.parser.read(&self.text, &mut self.dump).map(|used| self.used = used);
        }
        // Without an ending, the next dump's output would continue this one's last line.
        self.text.extend(self.text.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        self.parser.read_rest(&self.text, &mut self.dump);
        self.used = self.text.len();
        Ok(())
    }
}
