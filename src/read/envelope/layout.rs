//! Where a record's fields lie.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Field, FieldSet};
use crate::read::json;

/// What kind of value a record has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    /// No value, or JSON's `null`.
    #[default]
    Null,
    /// Debezium's envelope, with its `source`.
    Envelope,
    /// A row, as `ExtractNewRecordState` leaves it.
    Row,
    /// The beginning or end of a transaction.
    Marker,
    /// A heartbeat.
    Heartbeat,
    /// JSON of some other kind.
    Other,
}

/// Where a field's text lies: in the record's value or, if `aside`, in a buffer of the reader's.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// Where all the fields lie.
#[derive(Debug, Clone)]
pub struct Layout {
    pub form: Form,
    pub is_json: bool,
    pub spans: [Span; Field::COUNT],
    /// The fields whose spans point into the value. The others point aside.
    pub in_value: FieldSet,
    /// The fields that `add.headers` gives. None if it also gives one twice, or one that is not read.
    pub in_headers: Option<FieldSet>,
}

impl Layout {
    pub const EMPTY: Self = Self {
        form: Form::Null,
        is_json: true,
        spans: [Span { start: 0, end: 0 }; Field::COUNT],
        in_value: FieldSet::of(&[]),
        in_headers: Some(FieldSet::of(&[])),
    };

    /// Copies a field's text to `aside`, and points the field at the copy.
    pub fn set_aside(&mut self, field: Field, text: &[u8], aside: &mut Vec<u8>) {
        self.spans[field as usize] = Span { start: aside.len() as u32, end: (aside.len() + text.len()) as u32 };
        self.in_value = self.in_value.without(field);
        aside.extend_from_slice(text);
    }
}

/// A note that holds for all the values that have the same names: those of one shape, or of one Avro schema.
#[derive(Debug, Default)]
pub struct Memo(AtomicUsize);

/// The fields of one record, as unparsed text.
#[derive(Debug, Clone, Copy)]
pub struct Envelope<'a> {
    pub layout: &'a Layout,
    pub value: &'a [u8],
    pub aside: &'a [u8],
    /// The same for two envelopes of one reader only if their unvarying fields are the same.
    pub shape: Option<u64>,
    pub memo: Option<&'a Memo>,
}

impl<'a> Envelope<'a> {
    /// The envelope of a record without a value.
    pub const NULL: Self = Self { layout: &Layout::EMPTY, value: &[], aside: &[], shape: None, memo: None };

    #[inline(always)]
    pub fn form(&self) -> Form {
        self.layout.form
    }

    /// Returns a field as it was written, or nothing at all if it is absent.
    #[inline(always)]
    pub fn raw(&self, field: Field) -> &'a [u8] {
        let Span { start, end } = self.layout.spans[field as usize];
        let text = if self.layout.in_value.has(field) { self.value } else { self.aside };
        text.get(start as usize..end as usize).unwrap_or_default()
    }

    /// Returns a field without its quotes, unless it is absent, null or empty. Escapes stay.
    #[inline(always)]
    pub fn text(&self, field: Field) -> Option<&'a [u8]> {
        match self.raw(field) {
            union @ [b'{', ..] if !field.is_row() => json::unquoted(without_branch(union)),
            value => json::unquoted(value),
        }
    }

    /// Returns a field that is a whole number, in quotes or not.
    #[inline(always)]
    pub fn integer(&self, field: Field) -> Option<i64> {
        json::number::signed(self.text(field)?)
    }

    /// Says whether the field is there, even as null.
    #[inline]
    pub fn has(&self, field: Field) -> bool {
        !self.raw(field).is_empty()
    }

    /// Returns the columns of a flattened row, without the fields that Debezium added.
    pub fn columns(&self) -> &'a [u8] {
        let [first, last] = [Field::FirstColumn, Field::LastColumn].map(|field| self.layout.spans[field as usize]);
        self.value.get(first.start as usize..first.end.max(last.end) as usize).unwrap_or_default()
    }

    /// Returns the whole value, unless it was read from Avro in place.
    pub fn json(&self) -> Option<&'a [u8]> {
        self.layout.is_json.then_some(self.value)
    }

    /// Says whether each header that Debezium added holds a field of its own, for which `is_read` holds.
    #[inline]
    pub fn has_in_headers_only(&self, is_read: impl Fn(Field) -> bool) -> bool {
        self.layout.in_headers.is_some_and(|fields| fields.iter().all(is_read))
    }

    /// Says whether `note` was the last one left for values with these names.
    #[inline(always)]
    pub fn has_note(&self, note: usize) -> bool {
        self.memo.is_some_and(|memo| memo.0.load(Ordering::Relaxed) == note)
            && matches!(self.raw(Field::WrappingSchema), [] | [b'{' | b'n', ..])
    }

    /// Leaves a note, which is not zero, for later values with these names.
    pub fn leave_note(&self, note: usize) {
        self.memo.inspect(|memo| memo.0.store(note, Ordering::Relaxed));
    }

    /// Returns a number that this reader gives again only with the same text in all of `fields`.
    #[inline]
    pub fn token_for(&self, fields: FieldSet) -> Option<u64> {
        self.shape.filter(|_| !self.layout.in_value.overlaps(fields))
    }
}

/// Avro, printed as JSON, puts an optional value inside the name of its type: `{"long":5}`. Returns any other as it is.
#[cold]
pub fn without_branch(value: &[u8]) -> &[u8] {
    match json::only_member(value) {
        Some((b"string" | b"long" | b"int" | b"boolean" | b"double" | b"float" | b"bytes", inner)) => inner,
        _ => value,
    }
}
