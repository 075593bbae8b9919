//! An envelope that is put together a field at a time, from a value that is not JSON.

use std::ops::Range;

use crate::read::envelope::{Envelope, Form, Layout, Memo, Span};
use crate::read::field::Field;
use crate::read::names::FullLayout;

#[derive(Debug)]
pub struct Assembly {
    layout: FullLayout,
    aside: Vec<u8>,
}

impl Assembly {
    pub fn new() -> Self {
        Self { layout: Layout::new(Form::Envelope, false), aside: Vec::new() }
    }

    /// Removes all the fields.
    pub fn restart(&mut self) {
        self.layout.spans.fill(Span::default());
        self.aside.clear();
    }

    /// Says where a field's text lies in the value.
    pub fn point(&mut self, field: Field, text: Range<usize>) {
        self.layout.point(field, text, true);
    }

    /// Gives a field the text that `append` adds.
    #[inline(always)]
    pub fn write<T>(&mut self, field: Field, append: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.aside.len();
        let outcome = append(&mut self.aside);
        self.layout.point(field, start..self.aside.len(), false);
        outcome
    }

    pub fn envelope<'a>(&'a self, value: &'a [u8], memo: Option<&'a Memo>) -> Envelope<'a> {
        Envelope { layout: &self.layout, value, aside: &self.aside, memo }
    }
}
