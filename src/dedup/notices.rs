//! What a filter tells its operator.

use std::fmt;

use super::Reason;
use crate::change::Event;

/// Something that an operator should hear of.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// Records of this connector all pass. Given once for each name.
    UnknownConnector(String),
    /// The state was written with other members ignored. Holds the old list.
    IgnoreChanged(String),
    /// This source has begun another snapshot, whose rows pass. Given once for each source.
    SnapshotAgain(String),
    /// A source's positions have gone back for good.
    Rewind {
        /// The source's log.
        source: String,
        /// Where it was noticed.
        topic: String,
        /// Where it was noticed.
        partition: Option<u32>,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownConnector(name) if name.is_empty() => {
                formatter.write_str("some records name no connector and have no known position, so they all pass")
            }
            Self::UnknownConnector(name) => {
                write!(formatter, "the connector {name:?} is unknown, so its records all pass")
            }
            Self::IgnoreChanged(stored) => write!(
                formatter,
                "the state was written with ignore set to [{stored}], which differs from now; \
                 repeats of the changes so far pass once more"
            ),
            Self::SnapshotAgain(source) => {
                write!(
                    formatter,
                    "{source:?} has started a snapshot again; its rows pass, and a sink may have had them"
                )
            }
            Self::Rewind { source, topic, partition } => {
                write!(formatter, "the positions of {source:?} have rewound")?;
                if let Some(partition) = partition {
                    write!(formatter, " in {topic:?} partition {partition}")?;
                }
                formatter.write_str(", as after a failover, a restore or a log reset; a new mark starts here")
            }
        }
    }
}

/// The notices that the host has yet to take. Those past the limit are lost, so that none pile up.
#[derive(Debug)]
pub struct Notices {
    limit: usize,
    waiting: Vec<Notice>,
    given_once: Vec<Notice>,
}

impl Notices {
    pub fn new(limit: usize) -> Self {
        Self { limit, waiting: Vec::new(), given_once: Vec::new() }
    }

    #[cold]
    pub fn add(&mut self, notice: Notice) {
        self.waiting.extend((self.waiting.len() < self.limit).then_some(notice));
    }

    /// Gives the notice that a verdict calls for, if any. `source` names the record's source or its connector.
    #[inline(always)]
    pub fn note(&mut self, event: &Event, reason: Reason, source: &str) {
        match (event, reason) {
            (Event::UnknownConnector, _) => self.add_once(Notice::UnknownConnector(source.into())),
            (Event::Change(_), Reason::Snapshot) => self.add_once(Notice::SnapshotAgain(source.into())),
            _ => {}
        }
    }

    #[cold]
    fn add_once(&mut self, notice: Notice) {
        if self.given_once.len() < self.limit && !self.given_once.contains(&notice) {
            self.given_once.push(notice.clone());
            self.add(notice);
        }
    }

    pub fn take(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.waiting)
    }
}
