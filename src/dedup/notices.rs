//! What a filter tells its operator.

use std::fmt;

/// Something that an operator should hear of.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// Records of this connector all pass. Given once for each name.
    UnknownConnector(String),
    /// The state was written with other members ignored. Holds the old list.
    IgnoreChanged(String),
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
    unknown_connectors: Vec<String>,
}

impl Notices {
    pub fn new(limit: usize) -> Self {
        Self { limit, waiting: Vec::new(), unknown_connectors: Vec::new() }
    }

    #[cold]
    pub fn add(&mut self, notice: Notice) {
        self.waiting.extend((self.waiting.len() < self.limit).then_some(notice));
    }

    #[cold]
    pub fn warn_of_connector(&mut self, name: &str) {
        if self.unknown_connectors.len() < self.limit && !self.unknown_connectors.iter().any(|known| known == name) {
            self.unknown_connectors.push(name.into());
            self.add(Notice::UnknownConnector(name.into()));
        }
    }

    pub fn take(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.waiting)
    }
}
