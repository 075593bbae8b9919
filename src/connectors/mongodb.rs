//! MongoDB. All the changes of a transaction share a time and an `ord`.

use super::{Connector, USUAL};
use crate::change::Position;
use crate::envelope::{Envelope, Field};

pub const CONNECTOR: Connector = Connector {
    name: "mongodb",
    telltale: Some(Field::Ord),
    scope: &[Field::ReplicaSet],
    position,
    time_ms,
    commit_time_ms: time_ms,
    rows,
    flat_rows_are_exact: false,
    ..USUAL
};

const ORD_BITS: u32 = 20;

fn time_ms(envelope: &Envelope<'_>) -> Option<i64> {
    envelope.integer(Field::TsMs).or_else(|| envelope.integer(Field::Sec)?.checked_mul(1000))
}

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    // A snapshot's rows have 0 or -1.
    let ord = envelope.integer(Field::Ord).filter(|&ord| ord > 0)?.cast_unsigned();
    let time_ms = u64::try_from(time_ms(envelope)?).ok()?;
    Some(Position::in_commit_order(time_ms.checked_mul(1 << ORD_BITS)? | ord.min((1 << ORD_BITS) - 1), ord))
}

/// An update's `after` is looked up when the event is read, so a copy can show a later document.
fn rows(envelope: &Envelope<'_>) -> &'static [Field] {
    if envelope.text(Field::UpdateDescription).is_some() {
        &[Field::UpdateDescription]
    } else if envelope.text(Field::Patch).or(envelope.text(Field::Filter)).is_some() {
        &[Field::Patch, Field::Filter]
    } else {
        &[Field::Before, Field::After]
    }
}

#[cfg(test)]
mod tests {
    use crate::connectors::tests::{assert_rising, position};

    #[test]
    fn old_and_new_versions_share_one_order() {
        assert_rising(&[
            r#""sec":1700000000,"ord":9"#,
            r#""sec":1700000000,"ord":10"#,
            r#""ts_ms":1700000001000,"ord":1"#,
        ]);
    }

    #[test]
    fn a_snapshot_row_has_no_position() {
        assert_eq!(position(r#""ts_ms":1700000001000,"ord":-1"#), None);
    }
}
