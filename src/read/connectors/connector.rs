//! What a connector's file fills in, and the helpers that several use.

use crate::read::envelope::Envelope;
use crate::read::field::{self, Field, Fields};
use crate::read::position::Position;

/// How to read one connector's records.
#[derive(Debug)]
pub struct Connector {
    /// As in `source.connector`, in lower case.
    pub name: &'static str,
    /// The fields that this connector's file declares. Another connector may read them too.
    pub fields: Fields,
    /// Claims a record ahead of the connector that the record names. It may look only at that name, and at `scope`.
    pub claims: Option<fn(&Envelope<'_>) -> bool>,
    /// A field that gives the connector away where it is not named: in Debezium 0.8, and in flattened rows.
    pub telltale: Option<Field>,
    /// The fields that name the log within which positions compare, beside the server's name.
    pub scope: &'static [Field],
    /// Returns nothing if the record has no position that can be trusted.
    pub position: fn(&Envelope<'_>) -> Option<Position>,
    /// The fields that `position`, `time_ms` and `rows` put in a change's name, beside `ts_ms`, `before` and `after`.
    pub reads: &'static [Field],
    /// The members of `source` that are no part of a change's name, beside those that every connector leaves out.
    /// Such a member differs in copies, or follows from the position. A member in no list tells changes apart.
    pub leaves_out: &'static [&'static str],
    /// As `leaves_out`, for the members of `transaction`.
    pub leaves_out_of_transaction: &'static [&'static str],
    /// The unread members of `source` that a flattened row may hold as `__name`, where they are no columns.
    pub added_unread: &'static [&'static str],
    /// Further fields that tell apart the changes at one position.
    pub detail: &'static [Field],
    /// The source's time, if a copy keeps it.
    pub time_ms: fn(&Envelope<'_>) -> Option<i64>,
    /// When the change committed, if the record says. Other source times can fall from one commit to the next.
    pub commit_time_ms: fn(&Envelope<'_>) -> Option<i64>,
    /// The fields that say what the change did, and that a copy keeps.
    pub rows: fn(&Envelope<'_>) -> &'static [Field],
    /// Absent where a key shows nothing: it may come from `message.key.columns`, or an index that allows nulls.
    pub examine_key: Option<fn(&Envelope<'_>, &[u8]) -> KeyFinding>,
    /// A partition's records come in the order of their positions, and not only each key's.
    pub has_one_order: bool,
    /// The field that names a transaction on every server that the transaction reaches.
    pub gtid: Option<Field>,
    /// A flattened row is the change's own, and not the outcome of a later look-up.
    pub flat_rows_are_exact: bool,
    /// How far a `before` can be believed.
    pub old_rows: OldRows,
}

/// What an envelope's key shows.
#[derive(Debug)]
pub enum KeyFinding {
    /// The key names one row, which cannot make this change twice running.
    ProvesRepeats,
    /// Two real changes in a row can be equal under this key.
    Nothing,
    /// The key does not name the row. These bytes do, and are in none of the connector's `rows`.
    RowIs(Vec<u8>),
}

/// What a connector writes in `before` for a column that its log left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OldRows {
    /// The log leaves out no column.
    Whole,
    /// Null, for a large value.
    LackLargeValues,
    /// A delete's old row may be padded. An update has a whole old row, or none.
    PaddedInDeletes,
    /// Null, zero or the column's default, for any column outside the key.
    Padded,
}

/// What most connectors have in common.
pub const USUAL: Connector = Connector {
    name: "",
    fields: &[],
    claims: None,
    telltale: None,
    scope: &[],
    position: |_| None,
    reads: &[],
    leaves_out: &[],
    leaves_out_of_transaction: &[],
    added_unread: &[],
    detail: &[],
    time_ms: |envelope| envelope.integer(field::TS_MS),
    commit_time_ms: |_| None,
    rows: |_| &[field::BEFORE, field::AFTER],
    examine_key: None,
    has_one_order: true,
    gtid: None,
    flat_rows_are_exact: true,
    old_rows: OldRows::Padded,
};

/// Reads hexadecimal digits in groups, such as `0000003c:00000c20:0011`.
pub fn grouped_hex(text: &[u8]) -> Option<u128> {
    let mut digits = text.iter().filter(|&&byte| byte != b':').map(|&byte| char::from(byte).to_digit(16));
    digits.try_fold(0u128, |number, digit| Some(number.checked_mul(16)? | u128::from(digit?)))
}

/// Fits a number into 64 bits, as a float would: exact below 2^57, and never out of order.
pub fn narrowed(number: u128) -> u64 {
    const EXACT_BITS: u32 = 57;
    let shift = (u128::BITS - number.leading_zeros()).saturating_sub(EXACT_BITS);
    u64::from(shift) << EXACT_BITS | (number >> shift) as u64
}

/// Digests the whole text of `fields`, for a position that does not fit in its numbers.
pub fn digest(envelope: &Envelope<'_>, fields: &[Field]) -> u64 {
    let text = |&field| envelope.text(field).unwrap_or_default();
    fields.iter().map(text).fold(0, |digest, text| xxhash_rust::xxh3::xxh3_64_with_seed(text, digest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_keeps_order() {
        let numbers = [0, 1, (1 << 57) - 1, 1 << 57, (1 << 57) + 2, 1 << 64, 3 << 100, u128::MAX];
        assert!(numbers.map(narrowed).is_sorted_by(|lower, higher| lower < higher));
    }
}
