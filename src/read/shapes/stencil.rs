//! The fastest way to fit a value to its shape.
//!
//! Most holes hold text of the same length and kind in each record: a time, a position, a letter. A *stencil* closes
//! those. It gives each byte between two open holes a range, so that one SIMD pass checks them all.

use std::ops::Range;

use crate::read::field::Field;
use crate::read::json::{self, ByteRanges};
use crate::read::names::FullLayout;

/// A longer value is quicker to skip than to check.
const MAX_CLOSED_BYTES: usize = 128;

/// A closed hole may differ from its sample `FREE_MISSES` times, and once more in each `RECORDS_PER_MISS`.
const FREE_MISSES: u64 = 3;
const RECORDS_PER_MISS: u64 = 500;

/// What one value has in one hole.
pub struct Filling<'a> {
    /// The hole's place in the shape's text.
    pub at: usize,
    pub field: Option<Field>,
    pub text: &'a [u8],
}

#[derive(Debug, Default)]
pub struct Stencil {
    /// An open hole follows each of these segments, and none follows `last`.
    segments: Vec<Segment>,
    last: Segment,
    /// One for each hole.
    samples: Vec<Sample>,
    tries: u64,
}

#[derive(Debug, Default)]
struct Sample {
    /// Empty if the hole is open.
    text: Vec<u8>,
    misses: u64,
}

#[derive(Debug, Default)]
struct Segment {
    /// The part of the shape's text before the first closed hole, which is compared byte for byte.
    fixed: Range<usize>,
    ranges: ByteRanges,
    /// The fields in the segment's closed holes, from the start of `ranges`.
    fields: Vec<(Field, Range<usize>)>,
    open_field: Option<Field>,
}

impl Stencil {
    /// Rebuilds the stencil from a value that did not fit, and opens the holes that often cause a miss.
    pub fn remake(&mut self, text: &[u8], fillings: &[Filling<'_>]) {
        let (mut samples, mut copied) = (std::mem::take(&mut self.samples), 0);
        samples.resize_with(fillings.len(), Sample::default);
        *self = Self { tries: self.tries, ..Self::default() };
        for (sample, filling) in samples.iter_mut().zip(fillings) {
            sample.misses += u64::from(!sample.text.is_empty() && !is_like(&sample.text, filling.text));
            sample.text.clear();
            self.push_text(text, std::mem::replace(&mut copied, filling.at)..filling.at);
            if sample.misses <= FREE_MISSES + self.tries / RECORDS_PER_MISS && filling.text.len() <= MAX_CLOSED_BYTES {
                sample.text.extend(filling.text);
                self.push_closed(filling.field, filling.text);
            } else {
                self.push_open(filling.field);
            }
        }
        self.push_text(text, copied..text.len());
        self.samples = samples;
    }

    #[cfg(test)]
    pub fn open_holes(&self) -> usize {
        self.segments.len()
    }

    /// Adds the next part of the shape's text.
    fn push_text(&mut self, text: &[u8], part: Range<usize>) {
        if self.last.ranges.is_empty() {
            self.last.fixed = part;
        } else {
            text[part].iter().for_each(|&byte| self.last.ranges.push(byte, byte));
        }
    }

    /// Adds a hole for any value that is like `sample`.
    fn push_closed(&mut self, field: Option<Field>, sample: &[u8]) {
        let start = self.last.ranges.len();
        self.last.fields.extend(field.map(|field| (field, start..start + sample.len())));
        ranges_of(sample).for_each(|(low, high)| self.last.ranges.push(low, high));
    }

    /// Adds a hole for any value.
    fn push_open(&mut self, field: Option<Field>) {
        self.last.open_field = field;
        self.segments.push(std::mem::take(&mut self.last));
    }

    /// Points `layout` at the fields of `value`, if it fits. `text` is the shape's.
    #[inline(always)]
    pub fn fit(&mut self, text: &[u8], value: &[u8], layout: &mut FullLayout) -> Option<()> {
        self.tries += 1;
        let mut at = 0;
        for segment in &self.segments {
            let start = segment.fit(text, value, at, layout)?;
            at = json::skip_value(value, start)?;
            if let Some(field) = segment.open_field {
                layout.point(field, start..at, true);
            }
        }
        (self.last.fit(text, value, at, layout)? == value.len()).then_some(())
    }
}

impl Segment {
    #[inline(always)]
    fn fit(&self, text: &[u8], value: &[u8], at: usize, layout: &mut FullLayout) -> Option<usize> {
        let fixed = text.get(self.fixed.clone())?;
        let start = json::has_at(value, at, fixed).then_some(at + fixed.len())?;
        if self.ranges.is_empty() {
            return Some(start);
        }
        for (field, span) in &self.fields {
            layout.point(*field, start + span.start..start + span.end, true);
        }
        self.ranges.hold_at(value, start).then_some(start + self.ranges.len())
    }
}

/// Says whether a closed hole that was made from `sample` would take `other`.
fn is_like(sample: &[u8], other: &[u8]) -> bool {
    sample.len() == other.len() && ranges_of(sample).zip(other).all(|((low, high), byte)| (low..=high).contains(byte))
}

/// A digit may be any digit and, in a string, a small letter any small letter. Neither can move a value's end.
fn ranges_of(sample: &[u8]) -> impl Iterator<Item = (u8, u8)> {
    let is_string = sample.starts_with(b"\"");
    sample.iter().map(move |&byte| match byte {
        b'0'..=b'9' => (b'0', b'9'),
        b'a'..=b'z' if is_string => (b'a', b'z'),
        _ => (byte, byte),
    })
}
