//! What happens upstream, as plain data. Any part of it can be left out, which is how a failure is shrunk.

use fastrand::Rng;

use super::Reread;
use super::steps::{random_steps, tangled_steps};

pub(super) const SESSIONS: usize = 3;

/// A database and the form of its records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    /// Transactions interleave, and the rows of a `COPY` share a position.
    Postgresql,
    /// The same, but the first transaction after a restart has no previous commit in its `sequence`.
    PostgresqlForgetful,
    /// The same after `ExtractNewRecordState`, which leaves no commit order and no truncates.
    PostgresqlFlat,
    /// The same with the default handling of deletes, which leaves them no value and no tombstone.
    PostgresqlBareDeletes,
    /// A transaction has one position.
    PostgresqlWal2json,
    /// The rows of a statement share a position.
    Mysql,
    /// The same, but the first two runs give source times in whole seconds.
    MysqlUpgraded,
    /// A transaction has one position, and `row` starts again at each statement.
    MysqlCompressed,
    /// The same, but a run that starts inside a transaction gives the rest of it too early a time.
    MysqlMisdating,
    /// A transaction has one position, and a copy of an update shows another document.
    Mongodb,
    /// Transactions interleave, and every record gives its commit.
    Sqlserver,
}

impl Flavor {
    pub(super) fn is_flat(self) -> bool {
        matches!(self, Self::PostgresqlFlat | Self::PostgresqlBareDeletes)
    }
}

/// What a table's keys name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    /// One row each.
    Unique,
    /// Any number of rows, as under `message.key.columns`. Only for MongoDB is the filter told so.
    NotUnique,
    /// There are none, so a record lands on any partition.
    None,
}

/// A table and its topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Table {
    /// What its keys name.
    pub keys: Keys,
    /// The number of its topic's partitions.
    pub partitions: u32,
}

/// One statement. It does nothing if another session holds a lock that it needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Action {
    /// An insert or an update.
    Put { key: u32, value: u32 },
    /// As `Put`, but no filter can read its record.
    PutUnreadably { key: u32, value: u32 },
    /// Equal rows at one position, under successive keys if keys are unique.
    Copy { key: u32, value: u32, rows: u32 },
    /// Updates one row to and fro.
    Flip { key: u32, times: u32 },
    /// A delete and its tombstone.
    Delete { key: u32 },
    /// A delete, a tombstone and an insert at one position.
    MoveKey { key: u32, to: u32 },
    /// Empties the table.
    Truncate,
}

/// One thing that happens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Step {
    /// A session runs a statement. Tables are numbered modulo their count.
    Statement { session: usize, table: usize, action: Action },
    /// A session commits.
    Commit { session: usize },
    /// The connector sends a heartbeat.
    Heartbeat,
    /// The connector dies with records in flight, and starts again anywhere before the first that was lost.
    Crash { seed: u32 },
    /// The first topic gains a partition, before the connector sends anything more.
    AddPartition,
    /// Reads every row, without positions.
    IncrementalSnapshot,
    /// Reads rows at one position, and is killed after so many.
    Snapshot { rows: usize },
    /// The log is reset: new changes come at old positions.
    Rewind,
}

/// The order in which a consumer reads the partitions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// As the records reached the broker.
    Live,
    /// One after another, as in a dump.
    InTurn,
    /// A few records at a time from any.
    InBursts,
}

/// All that decides a [`Stream`](crate::Stream). Each field can be changed by itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Workload {
    /// The database.
    pub flavor: Flavor,
    /// At least one, and at most three.
    pub tables: Vec<Table>,
    /// Keys and values are wrapped in schemas.
    pub has_schemas: bool,
    /// A tombstone follows each delete.
    pub has_tombstones: bool,
    /// `before` holds only the key.
    pub has_partial_old_rows: bool,
    /// There are topics of transaction markers and heartbeats.
    pub has_metadata: bool,
    /// The producer now and then sends its last records for a partition again.
    pub resends: bool,
    /// The consumer joins after this many records.
    pub missed: usize,
    /// How it reads.
    pub reading: Reading,
    /// Where it starts again.
    pub rereads: Vec<Reread>,
    /// It gives the filter each record's offset.
    pub shows_offsets: bool,
    /// It tells the filter how many partitions each topic has.
    pub tells_partitions: bool,
    /// Decides where keyless records land, and the length of bursts.
    pub seed: u64,
    /// What happens.
    pub steps: Vec<Step>,
}

impl Workload {
    /// Draws a workload. Each has only some of the features, so that none always hides another.
    pub fn random(seed: u64) -> Self {
        use Flavor::*;
        let random = &mut Rng::with_seed(seed);
        let flavors =
            [Postgresql, Postgresql, PostgresqlForgetful, PostgresqlFlat, Mysql, MysqlCompressed, Mongodb, Sqlserver];
        let table = |random: &mut Rng| Table {
            keys: pick(random, &[Keys::Unique, Keys::Unique, Keys::Unique, Keys::Unique, Keys::None, Keys::NotUnique]),
            partitions: pick(random, &[1, 1, 2, 3]),
        };
        Self {
            flavor: if random.u8(..3) == 0 {
                pick(random, &[MysqlMisdating, PostgresqlWal2json, PostgresqlBareDeletes, MysqlUpgraded])
            } else {
                pick(random, &flavors)
            },
            tables: (0..pick(random, &[1, 1, 1, 2, 3])).map(|_| table(random)).collect(),
            has_schemas: random.u8(..8) == 0,
            has_tombstones: random.u8(..4) > 0,
            has_partial_old_rows: random.u8(..3) == 0,
            rereads: Vec::new(),
            shows_offsets: true,
            tells_partitions: true,
            has_metadata: random.u8(..8) == 0,
            resends: random.u8(..8) == 0,
            missed: if random.u8(..3) == 0 { random.usize(..24) } else { 0 },
            reading: pick(random, &[Reading::Live, Reading::InTurn, Reading::InBursts]),
            seed: random.u64(..),
            steps: if random.u8(..3) == 0 { tangled_steps(random) } else { random_steps(random) },
        }
    }

    /// Draws what only some hosts meet: added partitions, a consumer that starts again, and one that tells little.
    pub(crate) fn unsettle(&mut self, random: &mut Rng, may_reread: bool) {
        let is_growing = random.u8(..6) == 0;
        for _ in 0..if is_growing { random.usize(1..=3) } else { 0 } {
            // Most crashes come late, and a key that moves matters only between two of them.
            let earliest = self.steps.iter().position(|step| matches!(step, Step::Crash { .. })).unwrap_or(0);
            self.steps.insert(random.usize(earliest..=self.steps.len()), Step::AddPartition);
        }
        self.tells_partitions = random.bool();
        if may_reread && random.u8(..3) == 0 {
            self.shows_offsets = random.u8(..4) > 0;
            // Without offsets, a record from before a rewind that was missed looks like the newest change.
            let has_order = self.shows_offsets || !self.steps.contains(&Step::Rewind);
            // Where keys move, what a late reader finds in one partition cannot be ordered against the others.
            let mut reread = |_| Reread {
                after: if random.bool() { u8::MAX } else { random.u8(..) },
                from: if random.u8(..3) == 0 { 0 } else { random.u8(..) },
                finds_missed: has_order && !is_growing && random.bool(),
            };
            self.rereads = (0..1 + self.seed % 4).map(&mut reread).collect();
        }
    }

    /// Leaves out most of what makes a repeat unprovable.
    pub(crate) fn make_plain(&mut self) {
        self.tables.iter_mut().for_each(|table| table.keys = Keys::Unique);
        (self.missed, self.has_metadata, self.shows_offsets, self.resends) = (0, false, true, false);
        let mut last_was_crash = false;
        self.steps.retain(|step| match step {
            // A second crash is likely to come while the first one's replay is still at one position.
            Step::Crash { .. } => !std::mem::replace(&mut last_was_crash, true),
            Step::Statement { action: Action::PutUnreadably { .. } | Action::Flip { .. }, .. } => false,
            Step::AddPartition | Step::IncrementalSnapshot | Step::Rewind => false,
            _ => {
                last_was_crash = false;
                true
            }
        });
    }

    /// Draws a workload with a single topic, for a host that serves one.
    pub fn of_one_topic(seed: u64, table: Table) -> Self {
        Self { tables: vec![table], has_metadata: false, ..Self::random(seed) }
    }
}

pub(crate) fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
