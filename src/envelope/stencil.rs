//! The fastest way to fit a value to its shape.
//!
//! Most holes hold text of the same length and kind in each record: a time, a position, a letter. A *stencil* closes
//! those. It gives each byte between two open holes a range, so that one SIMD pass checks them all.

use std::ops::Range;

use super::{Field, Layout, Span};
use crate::json::{self, ByteRanges};

#[derive(Debug, Default)]
pub struct Stencil {
    /// An open hole follows each but the last.
    runs: Vec<Run>,
    last: Run,
}

#[derive(Debug, Default)]
struct Run {
    /// Where its first bytes lie in the shape's text. Up to the first closed hole, a plain comparison does.
    fixed: Range<usize>,
    ranges: ByteRanges,
    /// The fields in its closed holes, from the start of `ranges`.
    fields: Vec<(Field, Span)>,
    open_field: Option<Field>,
}

impl Stencil {
    /// Adds the next part of the shape's text.
    pub fn push_text(&mut self, text: &[u8], part: Range<usize>) {
        if self.last.ranges.is_empty() {
            self.last.fixed = part;
        } else {
            text[part].iter().for_each(|&byte| self.last.ranges.push(byte, byte));
        }
    }

    /// Adds a hole for any value that is like `sample`.
    pub fn push_closed(&mut self, field: Option<Field>, sample: &[u8]) {
        let start = self.last.ranges.len() as u32;
        self.last.fields.extend(field.map(|field| (field, Span { start, end: start + sample.len() as u32 })));
        ranges_of(sample).for_each(|(low, high)| self.last.ranges.push(low, high));
    }

    /// Adds a hole for any value.
    pub fn push_open(&mut self, field: Option<Field>) {
        self.last.open_field = field;
        self.runs.push(std::mem::take(&mut self.last));
    }

    /// Points `layout` at the fields of `value`, if it fits. `text` is the shape's.
    #[inline(always)]
    pub fn fit(&self, text: &[u8], value: &[u8], layout: &mut Layout) -> Option<()> {
        let mut at = 0;
        for run in &self.runs {
            let start = run.fit(text, value, at, layout)?;
            at = json::skip_value(value, start)?;
            if let Some(field) = run.open_field {
                layout.spans[field as usize] = Span { start: start as u32, end: at as u32 };
            }
        }
        (self.last.fit(text, value, at, layout)? == value.len()).then_some(())
    }
}

impl Run {
    #[inline(always)]
    fn fit(&self, text: &[u8], value: &[u8], at: usize, layout: &mut Layout) -> Option<usize> {
        let fixed = text.get(self.fixed.clone())?;
        let start = json::has_at(value, at, fixed).then_some(at + fixed.len())?;
        for &(field, span) in &self.fields {
            layout.spans[field as usize] = Span { start: start as u32 + span.start, end: start as u32 + span.end };
        }
        self.ranges.hold_at(value, start).then_some(start + self.ranges.len())
    }
}

/// Says whether a closed hole that was made from `sample` would take `other`.
pub fn is_like(sample: &[u8], other: &[u8]) -> bool {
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
