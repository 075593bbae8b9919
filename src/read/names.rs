//! The fields of all connectors together, by name. A record's fields are found before its connector is known.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::connectors::ALL;
use super::envelope::{Form, Layout, Span};
use super::field::{self, CLOCKS, Field, Fields, Place};

/// One more than the highest number of a field.
pub const FIELD_COUNT: usize = {
    let (mut is_taken, mut count, mut list) = ([false; 1 << u16::BITS], 0, 0);
    while list <= ALL.len() {
        let mut fields: Fields = if list < ALL.len() { ALL[list].fields } else { field::FIELDS };
        while let [(field, _), rest @ ..] = fields {
            let number = field.number as usize;
            assert!(!is_taken[number], "two fields have one number; a new field takes the next above all others");
            (is_taken[number], count, fields) = (true, if number < count { count } else { number + 1 }, rest);
        }
        list += 1;
    }
    count
};

/// A layout with room for every field.
pub type FullLayout = Layout<[Span; FIELD_COUNT]>;

/// Room for an envelope that is put together a field at a time: from Avro, or from a row and its headers.
#[derive(Debug)]
pub struct Assembly {
    pub layout: FullLayout,
    pub aside: Vec<u8>,
}

impl Assembly {
    pub const EMPTY: Self = Self { layout: Layout::new(Form::Envelope, false), aside: Vec::new() };
}

/// All the fields that can name a change's connector, log or table.
pub static ORIGIN_FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let mut fields = [&[field::CONNECTOR, field::NAME, field::SERVER_HEADER][..], &field::OF_TABLE].concat();
    fields.extend(ALL.iter().flat_map(|connector| connector.scope));
    fields.sort_by_key(|field| field.number);
    fields.dedup();
    fields
});

static NAMES: LazyLock<HashMap<&str, Meanings>> = LazyLock::new(|| {
    let mut names = HashMap::<_, Meanings>::new();
    for (field, place) in all() {
        let earlier = match place {
            Place::Top(name) | Place::Row(name) => names.entry(name).or_default().at_top.replace(field),
            Place::Source(name) => names.entry(name).or_default().in_source.replace(field),
            Place::Unnamed => None,
        };
        assert!(earlier.is_none(), "{place:?} is declared twice; use the other connector's constant");
    }
    let unread = [CLOCKS, &["total_order", "data_collection_order"]].into_iter();
    for name in unread.chain(ALL.iter().map(|connector| connector.added_unread)).flatten() {
        names.entry(*name).or_default().is_added_unread = true;
    }
    names
});

/// What one name stands for in each place.
#[derive(Debug, Clone, Copy, Default)]
struct Meanings {
    at_top: Option<Field>,
    in_source: Option<Field>,
    is_added_unread: bool,
}

/// What a member of a flattened row, or a header beside the row, is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlatMember {
    /// One of the table's own columns.
    Column,
    /// Put there by `add.fields` or `add.headers`.
    Added(Option<Field>),
}

/// Makes the tables that are never freed. Made later, they could split a small heap for good.
pub fn allocate_tables() {
    _ = (LazyLock::force(&ORIGIN_FIELDS), LazyLock::force(&NAMES));
}

pub fn all() -> impl Iterator<Item = (Field, Place)> {
    field::FIELDS.iter().chain(ALL.iter().flat_map(|connector| connector.fields)).copied()
}

/// Finds a member of the envelope by its name.
pub fn of_envelope(name: &str) -> Option<Field> {
    NAMES.get(name)?.at_top
}

/// Finds a member of `source` by its name.
pub fn of_source(name: &str) -> Option<Field> {
    NAMES.get(name)?.in_source
}

/// Finds a member of `source` by the name of its CloudEvents attribute.
pub fn of_attribute(attribute: &[u8]) -> Option<Field> {
    all().find(|(_, place)| matches!(place, Place::Source(name) if is_attribute_of(attribute, name))).map(|it| it.0)
}

/// A CloudEvents attribute spells its member without underscores.
pub fn is_attribute_of(attribute: &[u8], member: &str) -> bool {
    member.bytes().filter(|&byte| byte != b'_').eq(attribute.iter().copied())
}

/// Tells a table's own column, even one that begins with `__`, from a field that Debezium added.
pub fn of_flat(name: &str) -> FlatMember {
    let Some(name) = name.strip_prefix("__") else { return FlatMember::Column };
    match (name, name.strip_prefix("source_")) {
        ("op", _) => FlatMember::Added(Some(field::OP)),
        ("deleted", _) => FlatMember::Added(Some(field::DELETED)),
        (_, Some(name)) => FlatMember::Added(of_source(name)),
        _ if name.starts_with("transaction_") => FlatMember::Added(None),
        _ => match NAMES.get(name) {
            Some(Meanings { is_added_unread: true, .. }) => FlatMember::Added(None),
            Some(&Meanings { in_source: field @ Some(_), .. }) => FlatMember::Added(field),
            _ => FlatMember::Column,
        },
    }
}
