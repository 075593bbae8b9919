//! Reads a Debezium record as a change to a view.

use std::borrow::Cow;

use super::row::Row;
use super::{Change, Delta, Partition};
use crate::read::avro::{Decoder, Failure, Frame, Schemas};
use crate::read::connectors::{self, Connector, OldRows};
use crate::read::envelope::{Envelope, Form};
use crate::read::field;
use crate::read::headers;
use crate::read::names::Assembly;
use crate::read::record::Record;
use crate::read::shapes::Shapes;

/// Why a record cannot be suppressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Unsuppressible {
    /// The value is not JSON, or does not fit its Avro schema.
    #[error("a record cannot be read, so it touches the whole view")]
    Unreadable,
    /// The key or the value is Avro, and its schema is unknown.
    #[error("a record is Avro, and its schema was not given, so it touches the whole view")]
    UnknownSchema,
    /// The record is a heartbeat, a marker, a schema change, a message, or a row without its operation.
    #[error("a record names no insert, update or delete, so it touches the whole view")]
    NoOperation,
    /// The record has no value.
    #[error("a tombstone has no row, and may stand for a delete, so it touches the whole view")]
    Tombstone,
    /// The change empties its table.
    #[error("a truncate touches the whole view")]
    Truncate,
    /// The row lacks one of the columns, or holds no key value there.
    #[error("a row lacks one of the columns, or has no plain value in it, so it touches the whole view")]
    NoColumn,
    /// The partition that the row has left is unknown.
    #[error(
        "an update or delete does not give its old row, or gives one that may be padding, so it touches the whole view; \
         PostgreSQL's updates need REPLICA IDENTITY FULL, and its deletes show only the key for certain; \
         MongoDB needs pre-images, and a flattened update never gives it"
    )]
    NoOldRow,
    /// A snapshot's time says when the row was read.
    #[error("a snapshot's row has no commit time, so it is never suppressed")]
    Snapshot,
    /// The source time, if there is one, need not follow the order of commits.
    #[error(
        "a record does not give its commit time, so it is never suppressed; \
         PostgreSQL, MongoDB, MySQL 8 with GTIDs, and Oracle with commit_ts_ms give it"
    )]
    NoCommitTime,
}

/// What a record means for a view.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    /// The commit time, in milliseconds since 1970 UTC. If absent, recompute the delta and leave the watermarks.
    pub source_ts: Option<i64>,
    /// The part of the view that is touched.
    pub delta: Delta,
    /// Present unless the record gives both a commit time and partitions.
    pub reason: Option<Unsuppressible>,
}

impl Reading {
    /// Returns the change to judge and commit, if the record gave its commit time.
    pub fn change(&self) -> Option<Change> {
        self.source_ts.map(|source_ts| Change { source_ts, delta: self.delta.clone() })
    }

    fn unread(reason: Unsuppressible) -> Self {
        Self { source_ts: None, delta: Delta::WholeView, reason: Some(reason) }
    }
}

/// Takes a view's partitions from some columns of Debezium's records. No answer depends on an earlier record.
///
/// ```
/// use floodmark::record::Record;
/// use floodmark::watermarks::{Delta, Reader};
///
/// let value = br#"{"before":{"region":"eu","amount":5},"after":{"region":"us","amount":5},"op":"u",
///                  "source":{"connector":"postgresql","lsn":7,"ts_ms":100}}"#;
/// let reading = Reader::new(vec!["region".into()]).read(&Record { value, ..Record::default() });
/// assert_eq!(reading.source_ts, Some(100));
/// assert_eq!(reading.delta, Delta::Partitions(vec![vec!["eu".into()], vec!["us".into()]]));
/// ```
#[derive(Debug)]
pub struct Reader {
    columns: Vec<String>,
    shapes: Shapes,
    header_fields: Assembly,
    frugal: bool,
}

/// Keeps no buffer, since the columns of each row are copied anyway.
fn as_json<'a>(
    bytes: &'a [u8],
    frame: Option<Frame<'_>>,
    schemas: &Schemas,
    frugal: bool,
) -> Result<Cow<'a, [u8]>, Failure> {
    frame.map_or(Ok(bytes.into()), |frame| Ok(Decoder::new(frugal).as_json(frame, schemas)?.to_vec().into()))
}

impl Reader {
    /// Takes the names of the columns that the view is partitioned by, in order.
    pub fn new(columns: Vec<String>) -> Self {
        Self { columns, shapes: Shapes::new(1, 8 << 10), header_fields: Assembly::EMPTY, frugal: false }
    }

    /// As [`Reader::new`], for a host with little memory. The reader leaves long Avro values unread.
    pub fn frugal(columns: Vec<String>) -> Self {
        Self { frugal: true, ..Self::new(columns) }
    }

    /// Reads one record. Whatever is unclear widens the delta, or withholds the time.
    pub fn read(&mut self, record: &Record<'_>) -> Reading {
        self.read_with(record, Schemas::NONE)
    }

    /// As [`Reader::read`], for a record that may be Avro.
    pub fn read_with(&mut self, record: &Record<'_>, schemas: &Schemas) -> Reading {
        let key = as_json(record.key, Frame::of_key(record), schemas, self.frugal);
        match (key, as_json(record.value, Frame::of_value(record), schemas, self.frugal)) {
            (Ok(key), Ok(value)) => self.read_json(&Record { key: &key, value: &value, ..*record }),
            // A binary key can look framed. Beside a value that is JSON, it is no more than a key without names.
            (Err(_), Ok(Cow::Borrowed(_))) => self.read_json(record),
            (_, Err(Failure::Misfit)) | (Err(Failure::Misfit), _) => Reading::unread(Unsuppressible::Unreadable),
            _ => Reading::unread(Unsuppressible::UnknownSchema),
        }
    }

    fn read_json(&mut self, record: &Record<'_>) -> Reading {
        let envelope = if record.value.is_empty() { Some(Envelope::NULL) } else { self.shapes.read(0, record.value) };
        let Some(mut envelope) = envelope else {
            return Reading::unread(Unsuppressible::Unreadable);
        };
        if envelope.form() == Form::Row {
            envelope = headers::join(&mut self.header_fields, envelope, record.headers);
        }
        let connector = connectors::of(&envelope);
        let (time, touched) = (commit_time(&envelope, connector), touched(&self.columns, record, &envelope, connector));
        Reading {
            source_ts: time.ok(),
            reason: touched.as_ref().err().copied().or(time.err()),
            delta: touched.map_or(Delta::WholeView, Delta::Partitions),
        }
    }
}

fn commit_time(envelope: &Envelope<'_>, connector: Option<&Connector>) -> Result<i64, Unsuppressible> {
    // Before Debezium 1.5, MySQL's snapshot rows are inserts, and only `source.snapshot` gives them away.
    let is_flagged = !matches!(envelope.text(field::SNAPSHOT), None | Some(b"false"));
    if is_flagged || matches!(envelope.text(field::OP), Some(b"r")) {
        return Err(Unsuppressible::Snapshot);
    }
    let time_ms = connector.and_then(|connector| (connector.commit_time_ms)(envelope));
    time_ms.filter(|&time_ms| time_ms > 0).ok_or(Unsuppressible::NoCommitTime)
}

fn touched(
    columns: &[String],
    record: &Record<'_>,
    envelope: &Envelope<'_>,
    connector: Option<&Connector>,
) -> Result<Vec<Partition>, Unsuppressible> {
    let row = |field| match envelope.form() {
        Form::Row => Row::of_whole(record.value),
        _ => Row::of(envelope.raw(field)),
    };
    let new = || row(field::AFTER).and_then(|row| row.partition(columns)).ok_or(Unsuppressible::NoColumn);
    let old = || {
        let is_real = |old: &Row| match connector.map_or(OldRows::Padded, |connector| connector.old_rows) {
            OldRows::Whole => true,
            OldRows::LackLargeValues => !old.has_null(columns),
            OldRows::PaddedInDeletes if is_update_with_whole_rows(envelope) => {
                old.has_in_key(columns, record.key)
                    || row(field::AFTER).is_some_and(|new| old.looks_whole_beside(&new, columns, record.key))
            }
            OldRows::PaddedInDeletes | OldRows::Padded => old.has_in_key(columns, record.key),
        };
        row(field::BEFORE).filter(is_real).and_then(|row| row.partition(columns)).ok_or(Unsuppressible::NoOldRow)
    };
    let is_exact = connector.is_none_or(|connector| connector.flat_rows_are_exact);
    match (envelope.form(), envelope.text(field::OP)) {
        (Form::Null, _) => Err(Unsuppressible::Tombstone),
        (_, Some(b"t")) => Err(Unsuppressible::Truncate),
        (_, Some(b"c" | b"r")) => Ok(vec![new()?]),
        (Form::Row, Some(b"u")) => Err(Unsuppressible::NoOldRow),
        (Form::Row, Some(b"d")) if !is_exact => Err(Unsuppressible::NoOldRow),
        (_, Some(b"d")) => Ok(vec![old()?]),
        (_, Some(b"u")) => {
            let (new, old) = (new()?, old()?);
            Ok(if old == new { vec![new] } else { vec![old, new] })
        }
        _ => Err(Unsuppressible::NoOperation),
    }
}

/// Before Debezium 2.0, wal2json gave every update an old row that was only its key.
fn is_update_with_whole_rows(envelope: &Envelope<'_>) -> bool {
    envelope.text(field::OP) == Some(b"u") && !matches!(envelope.text(field::VERSION), Some([b'0' | b'1', b'.', ..]))
}
