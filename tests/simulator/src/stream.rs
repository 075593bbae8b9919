//! What a consumer reads, with the truth about each record.

use std::collections::HashSet;
use std::fmt;

use floodmark::record::{Headers, Record};

/// Holds a record's number in its stream, by which it is recognised in an output.
pub(crate) const NUMBER_HEADER: &[u8] = b"simulator.number";

/// Debezium's records, up to a moment when the connector has caught up.
///
/// ```
/// use floodmark_simulator::{Keys, Table, Workload};
///
/// let stream = Workload::of_one_topic(1, Table { keys: Keys::Unique, partitions: 2 }).stream();
/// let output = stream.records.iter().map(|record| record.as_record());
/// assert_eq!(stream.check(&stream.recognise(output)?), Ok(()));
/// assert!(stream.check(&[]).is_err());
/// # Ok::<(), floodmark_simulator::Violation>(())
/// ```
#[derive(Debug, Clone)]
pub struct Stream {
    /// In the order of reading. A record's *number* is its index here.
    pub records: Vec<Delivered>,
    /// Every topic, even one without records.
    pub topics: Vec<Topic>,
    /// A filter must be given the setting of this name.
    pub keys_not_unique: bool,
    pub(crate) tells_partitions: bool,
    pub(crate) shows_offsets: bool,
    pub(crate) shows_runs: bool,
    pub(crate) is_joined_late: bool,
    pub(crate) lanes: usize,
    /// Some records do not show the commit of their place.
    pub(crate) hides_commits: bool,
    pub(crate) has_rewound: bool,
}

/// A topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Topic {
    /// Its name.
    pub name: &'static str,
    /// How many partitions it has in the end.
    pub partitions: u32,
    /// It has a truncate and several partitions, between which Kafka keeps no order.
    pub has_unordered_truncate: bool,
    /// It began with fewer, so its keys have moved.
    pub has_grown: bool,
}

/// One record.
#[derive(Debug, Clone)]
pub struct Delivered {
    /// Its topic.
    pub topic: Topic,
    /// Its partition.
    pub partition: u32,
    /// Offsets have no gaps, but need not start at zero.
    pub offset: i64,
    /// The number of records that had reached the broker before it.
    pub timestamp_ms: i64,
    /// Empty if it has none.
    pub key: Vec<u8>,
    /// Empty for a tombstone.
    pub value: Vec<u8>,
    /// In the packed form of [`Headers`].
    pub headers: Vec<u8>,
    /// What no filter is told.
    pub truth: Truth,
}

/// What the database and the connector know of a record.
#[derive(Debug, Clone, Copy)]
pub struct Truth {
    /// Its partition, numbered across all topics.
    pub lane: usize,
    /// The same for two records only if one is a repeat of the other.
    pub change: usize,
    /// The same for a change, its repeats and its twins, any of which can stand in for another.
    pub twins: usize,
    /// The same for records that say the same.
    pub look: usize,
    /// What a filter can make of it.
    pub form: Form,
    /// The row that it is about.
    pub key: Option<u32>,
    /// What it does to a sink.
    pub effect: Effect,
    /// Its position.
    pub place: Place,
    /// The source time that it shows. If that is wrong, it does not look like its other copies.
    pub time_ms: u64,
    /// How often the connector had started again before it sent the record.
    pub run: u32,
    /// How often the consumer had started again before it read the record.
    pub start: usize,
    /// The consumer has read this very record before.
    pub is_reread: bool,
}

/// What a filter can make of a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A change with a position.
    Change {
        /// Nothing shows that its key names one row, and that the row cannot make this change twice running.
        can_follow_itself: bool,
    },
    /// A tombstone just after a delete of its key.
    Tombstone,
    /// A delete that flattening has left only its key.
    BareDelete,
    /// A transaction marker.
    Marker,
    /// Nothing names it: it is unreadable, has no position, or is a tombstone by itself.
    Nameless,
}

/// What a record does to a sink that applies it by key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Sets its row.
    Put(u32),
    /// Removes its row.
    Remove,
    /// Removes every row.
    Clear,
    /// Nothing.
    Nothing,
}

/// A position, which orders as the connector sends it if `commit` is not zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// Orders transactions.
    pub commit: u64,
    /// Where the change was logged.
    pub address: u64,
}

impl Stream {
    /// Returns one partition's records, each with its number.
    pub fn partition(&self, topic: &str, partition: u32) -> impl Iterator<Item = (usize, &Delivered)> {
        self.records.iter().enumerate().filter(move |(_, it)| it.topic.name == topic && it.partition == partition)
    }

    /// Counts the records, among those with these numbers, that repeat an earlier one of them.
    pub fn repeats_among(&self, numbers: impl IntoIterator<Item = usize>) -> usize {
        let mut seen = HashSet::new();
        numbers.into_iter().filter(|&number| !seen.insert(self.records[number].truth.change)).count()
    }
}

impl Delivered {
    /// Returns it as a filter takes it.
    pub fn as_record(&self) -> Record<'_> {
        Record {
            topic: self.topic.name,
            partition: Some(self.partition),
            offset: Some(self.offset),
            timestamp_ms: Some(self.timestamp_ms),
            key: &self.key,
            value: &self.value,
            headers: Headers(&self.headers),
        }
    }
}

impl fmt::Display for Delivered {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Truth { change, look, form, key, effect, place: Place { commit, address }, run, .. } = self.truth;
        write!(
            formatter,
            "{}/{}@{}: run {run}, change {change}, look {look},",
            self.topic.name, self.partition, self.offset
        )?;
        let key = key.map_or("no key".into(), |key| format!("key {key}"));
        let form = match form {
            Form::Change { .. } => "",
            Form::Tombstone => ", tombstone",
            Form::BareDelete => ", bare",
            Form::Marker => ", marker",
            Form::Nameless => ", nameless",
        };
        write!(formatter, " at {commit}:{address}, {key}, {effect:?}{form}")
    }
}
