//! Tables, sessions with row locks, and the positions that each flavor gives to what they commit.

use std::collections::BTreeMap;

use super::log::{BINLOG_SPAN, Event, Kind};
use super::workload::SESSIONS;
use super::{Action, Flavor, Keys, Workload};
use crate::Place;

const FIRST_ADDRESS: u64 = 100;

/// A binlog that has got this far is rotated before the next transaction.
const FULL_BINLOG: u64 = 140;

pub struct Database<'a> {
    workload: &'a Workload,
    pub log: Vec<Event>,
    /// The value under each table and key. Locks keep other sessions from what is not committed.
    rows: BTreeMap<(usize, u32), u32>,
    uncommitted: [Vec<Event>; SESSIONS],
    address: u64,
    last_commit: u64,
    transactions: u32,
    time_ms: u64,
}

impl<'a> Database<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        Self {
            workload,
            log: Vec::new(),
            rows: BTreeMap::new(),
            uncommitted: Default::default(),
            address: FIRST_ADDRESS,
            last_commit: FIRST_ADDRESS,
            transactions: 0,
            time_ms: 1_800_000_000_000,
        }
    }

    pub fn run(&mut self, session: usize, table: usize, action: Action) {
        let table = table % self.workload.tables.len();
        let is_unique = self.workload.tables[table].keys == Keys::Unique;
        self.address += 1;
        match action {
            Action::Put { key, value } => self.write(session, table, key, Some(value), false),
            Action::PutUnreadably { key, value } => self.write(session, table, key, Some(value), true),
            Action::Delete { key } => self.write(session, table, key, None, false),
            Action::Copy { key, value, rows } => {
                for key in (0..rows).map(|row| if is_unique { key + row } else { key }) {
                    if !is_unique || !self.rows.contains_key(&(table, key)) {
                        self.write(session, table, key, Some(value), false);
                    }
                }
            }
            Action::Flip { key, times } => {
                for _ in 0..times {
                    self.write(session, table, key, Some(self.rows.get(&(table, key)).map_or(0, |it| it ^ 1)), false);
                    self.address += 1;
                }
            }
            Action::MoveKey { key, to } => {
                if let (Some(&value), None) = (self.rows.get(&(table, key)), self.rows.get(&(table, to))) {
                    self.write(session, table, key, None, false);
                    self.write(session, table, to, Some(value), false);
                }
            }
            Action::Truncate => {
                let is_sent = !self.workload.flavor.is_flat() && self.workload.flavor != Flavor::Mongodb;
                if is_sent && !self.is_locked(session, table, None) {
                    self.rows.retain(|row, _| row.0 != table);
                    self.note(session, Event { kind: Kind::Truncate, table, ..Event::default() });
                    // MySQL's truncate is a transaction of its own, so no flavor has two at one position.
                    self.commit(session);
                }
            }
        }
    }

    pub fn commit(&mut self, session: usize) {
        let events = std::mem::take(&mut self.uncommitted[session]);
        if events.is_empty() {
            return;
        }
        let mut stamp = self.next_transaction();
        self.metadata(Event { kind: Kind::Begin, ..stamp });
        let mut statement = None;
        for event in events {
            let is_same_statement = statement.replace(event.place.address) == Some(event.place.address);
            stamp.row = if is_same_statement { stamp.row + 1 } else { 0 };
            let (commit, address, row) = match self.workload.flavor {
                Flavor::Postgresql | Flavor::PostgresqlForgetful => (self.last_commit, event.place.address, 0),
                Flavor::PostgresqlFlat | Flavor::PostgresqlBareDeletes => (0, event.place.address, 0),
                Flavor::Sqlserver => (stamp.place.commit, event.place.address, stamp.row + 1),
                Flavor::MysqlCompressed | Flavor::MysqlMisdating => (self.address, self.address, stamp.row),
                Flavor::Mongodb | Flavor::PostgresqlWal2json => (self.address, self.address, 0),
                Flavor::Mysql | Flavor::MysqlUpgraded => {
                    self.address += u64::from(!is_same_statement);
                    (self.address, self.address, stamp.row)
                }
            };
            let (place, Event { transaction, time_ms, .. }) = (Place { commit, address }, stamp);
            let event = Event { place, row, transaction, time_ms, ..event };
            self.log.push(event);
            if event.kind == Kind::Delete
                && self.workload.has_tombstones
                && self.workload.flavor != Flavor::PostgresqlBareDeletes
            {
                self.log.push(Event { kind: Kind::Tombstone, ..event });
            }
        }
        self.metadata(Event { kind: Kind::End, ..stamp });
        self.last_commit = self.address;
    }

    pub fn commit_all(&mut self) {
        (0..SESSIONS).for_each(|session| self.commit(session));
    }

    pub fn heartbeat(&mut self) {
        self.metadata(Event { kind: Kind::Heartbeat, time_ms: self.time_ms, ..Event::default() });
    }

    pub fn snapshot(&mut self, is_incremental: bool, most_rows: usize) {
        self.commit_all();
        let mut stamp = self.next_transaction();
        match self.workload.flavor {
            Flavor::Postgresql | Flavor::PostgresqlForgetful => stamp.place.commit = self.last_commit,
            flavor if flavor.is_flat() => stamp.place.commit = 0,
            _ => {}
        }
        let has_position = !is_incremental && self.workload.flavor != Flavor::Mongodb;
        let kind = if has_position { Kind::Read } else { Kind::IncrementalRead };
        for (&(table, key), &value) in self.rows.iter().take(most_rows) {
            self.log.push(Event { kind, table, key: self.key(table, key), after: Some(value), ..stamp });
        }
    }

    pub fn rewind(&mut self) {
        self.commit_all();
        // MongoDB's position is its time, which does not go back.
        if self.workload.flavor != Flavor::Mongodb {
            (self.address, self.last_commit) = (FIRST_ADDRESS, FIRST_ADDRESS);
        }
        self.time_ms += 1000;
    }

    fn next_transaction(&mut self) -> Event {
        let has_binlog = matches!(
            self.workload.flavor,
            Flavor::Mysql | Flavor::MysqlUpgraded | Flavor::MysqlCompressed | Flavor::MysqlMisdating
        );
        if has_binlog && self.address % BINLOG_SPAN > FULL_BINLOG {
            self.address = self.address.next_multiple_of(BINLOG_SPAN) + FIRST_ADDRESS;
        }
        self.address += 1;
        self.transactions += 1;
        self.time_ms += u64::from(self.transactions % 3);
        let place = Place { commit: self.address, address: self.address };
        Event { place, transaction: self.transactions, time_ms: self.time_ms, ..Event::default() }
    }

    /// Sets a row, or deletes it. Where keys are not unique, every write is an insert.
    fn write(&mut self, session: usize, table: usize, key: u32, after: Option<u32>, is_unreadable: bool) {
        let (is_unique, old) =
            (self.workload.tables[table].keys == Keys::Unique, self.rows.get(&(table, key)).copied());
        let (flavor, is_mongodb) = (self.workload.flavor, self.workload.flavor == Flavor::Mongodb);
        let kind = match (old, after) {
            _ if self.is_locked(session, table, self.key(table, key)) => return,
            (None, None) => return,
            (Some(_), None) => Kind::Delete,
            (Some(_), _) if is_unique && is_mongodb && old == after => return,
            (Some(_), _) if is_unique => Kind::Update,
            _ => Kind::Insert,
        };
        match after {
            Some(value) => self.rows.insert((table, key), value),
            None => self.rows.remove(&(table, key)),
        };
        let shows_before = match flavor {
            _ if flavor.is_flat() => kind == Kind::Delete,
            _ => kind != Kind::Insert && !is_mongodb && !self.workload.has_partial_old_rows,
        };
        let (key, before) = (self.key(table, key), old.filter(|_| shows_before));
        self.note(session, Event { kind, table, key, before, after, is_unreadable, ..Event::default() });
    }

    fn note(&mut self, session: usize, event: Event) {
        self.uncommitted[session].push(Event { place: Place { commit: 0, address: self.address }, ..event });
    }

    fn metadata(&mut self, event: Event) {
        self.log.extend(Some(event).filter(|_| self.workload.has_metadata));
    }

    fn key(&self, table: usize, key: u32) -> Option<u32> {
        Some(key).filter(|_| self.workload.tables[table].keys != Keys::None)
    }

    /// Without a key, it asks about the whole table.
    fn is_locked(&self, session: usize, table: usize, key: Option<u32>) -> bool {
        let others = self.uncommitted.iter().enumerate().filter(|other| other.0 != session);
        others.flat_map(|other| other.1).any(|event| event.table == table && (key.is_none() || event.key == key))
    }
}
