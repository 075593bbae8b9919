//! Oracle. Several transactions can commit at one SCN, and `scn` falls between them.

use super::{Connector, USUAL, digest, narrowed};
use crate::change::Position;
use crate::envelope::{Envelope, Field};
use crate::json::number;

pub const CONNECTOR: Connector = Connector {
    name: "oracle",
    telltale: Some(Field::Scn),
    position,
    reads: &[Field::Scn, Field::CommitScn, Field::TxId],
    leaves_out: &[
        "rs_id",
        "ssn",
        "redo_thread",
        "user_name",
        "redo_sql",
        "row_id",
        "commit_ts_ms",
        "start_scn",
        "start_ts_ms",
        "txSeq",
    ],
    detail: &[Field::LcrPosition],
    commit_time_ms: |envelope| envelope.integer(Field::CommitTsMs),
    ..USUAL
};

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let scn = |field| envelope.text(field).and_then(number::wide).filter(|&scn| scn != 0);
    let commit = scn(Field::CommitScn);
    Some(Position {
        commit: commit.unwrap_or(0),
        address: narrowed(scn(Field::Scn).or(commit)?),
        tie: digest(envelope, &[Field::CommitScn, Field::TxId, Field::Scn]),
    })
}

#[cfg(test)]
mod tests {
    use crate::connectors::tests::{assert_rising, position};

    #[test]
    fn scns_compare_as_numbers_of_any_length() {
        assert_rising(&[
            r#""scn":9999980,"commit_scn":null"#,
            r#""scn":"9999996","commit_scn":"9999999""#,
            r#""scn":"9999990","commit_scn":"10000004""#,
            r#""scn":"9999991","commit_scn":"100000000000000000000004""#,
        ]);
    }

    #[test]
    fn two_transactions_at_one_scn_are_at_different_positions() {
        let [one, other] =
            ["a", "b"].map(|id| position(&format!(r#""scn":"5","commit_scn":"6","txId":"{id}""#)).unwrap());
        assert!(!one.is_same(&other));
    }
}
