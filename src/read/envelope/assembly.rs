//! An envelope that is put together a field at a time, from a value that is not JSON.

use std::ops::Range;

use super::{Envelope, Field, Form, Layout, Memo, Span};

#[derive(Debug)]
pub struct Assembly {
    layout: Layout,
    aside: Vec<u8>,
}

impl Assembly {
    pub fn new() -> Self {
        Self { layout: Layout::EMPTY, aside: Vec::new() }
    }

    /// Removes all the fields.
    #[inline]
    pub fn restart(&mut self, form: Form) {
        self.layout = Layout { form, is_json: false, ..Layout::EMPTY };
        self.aside.clear();
    }

    /// Says where a field's text lies in the value.
    #[inline]
    pub fn point(&mut self, field: Field, text: Range<usize>) {
        self.layout.spans[field as usize] = Span { start: text.start as u32, end: text.end as u32 };
        self.layout.in_value = self.layout.in_value.with(field);
    }

    /// Gives a field the text that `append` adds.
    #[inline(always)]
    pub fn write<T>(&mut self, field: Field, append: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.aside.len() as u32;
        let outcome = append(&mut self.aside);
        self.layout.spans[field as usize] = Span { start, end: self.aside.len() as u32 };
        self.layout.in_value = self.layout.in_value.without(field);
        outcome
    }

    #[inline]
    pub fn envelope<'a>(&'a self, value: &'a [u8], memo: Option<&'a Memo>) -> Envelope<'a> {
        Envelope { layout: &self.layout, value, aside: &self.aside, shape: None, memo }
    }
}
