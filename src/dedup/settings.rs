//! What a host chooses when it opens a filter.

use super::{Error, TimeRange};
use crate::change::Identity;
use crate::limits::{MAX_NAME_BYTES, MAX_WINDOW};
use crate::store::HISTORY_ON_DISK;

/// The number of changes that a filter remembers, unless told otherwise.
pub const DEFAULT_WINDOW: u32 = 1_000_000;

/// How many offsets back a filter knows a partition's records when they are read again, unless told otherwise.
pub const DEFAULT_REREAD_DEPTH: u32 = 250_000_000;

/// What a filter drops.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Strategy {
    /// A proven repeat of a change in the window, or in the history behind it.
    #[default]
    Window,
    /// A change below the highest position seen, and a repeat at it. **This loses changes that come out of order.**
    Ordered,
    /// A proven repeat of any earlier change: the history has no bound.
    Full,
    /// As `Full` within the range, and as `Ordered` outside it.
    FullInRange(TimeRange),
    /// Nothing.
    None,
}

impl Strategy {
    /// The names that [`Strategy::parse`] takes.
    pub const NAMES: [&str; 5] = ["window", "ordered", "full", "full-in-range", "none"];

    /// Reads a strategy as a user gives it: a name and, for `full-in-range` alone, its times.
    pub fn parse(name: &str, start: Option<&str>, end: Option<&str>, pad_start: Option<&str>) -> Result<Self, Error> {
        let invalid = |message: String| Err(Error::Invalid(message));
        let strategy = match (name, start.zip(end)) {
            ("window", _) => Self::Window,
            ("ordered", _) => Self::Ordered,
            ("full", _) => Self::Full,
            ("none", _) => Self::None,
            ("full-in-range", Some((start, end))) => {
                return TimeRange::parse(start, end, pad_start).map(Self::FullInRange);
            }
            ("full-in-range", None) => {
                return invalid("the strategy full-in-range needs both a start and an end".into());
            }
            _ => return invalid(format!("{name:?} is not a strategy; choose one of {}", Self::NAMES.join(", "))),
        };
        match start.or(end).or(pad_start) {
            Some(_) => invalid(format!("start, end and pad-start belong to the strategy full-in-range, not to {name}")),
            None => Ok(strategy),
        }
    }

    /// Returns the strategy's name.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Window => "window",
            Self::Ordered => "ordered",
            Self::Full => "full",
            Self::FullInRange(_) => "full-in-range",
            Self::None => "none",
        }
    }

    /// Says whether all that leaves the window is kept for good.
    pub fn archives(&self) -> bool {
        matches!(self, Self::Full | Self::FullInRange(_))
    }

    /// `ordered` keeps its state tiny, and drops what is read again for lying below the mark.
    pub(super) fn keeps_ledger(&self) -> bool {
        *self != Self::Ordered
    }

    /// Says whether this strategy may go on from state that `earlier` wrote.
    ///
    /// A strategy relies on what it has recorded itself, and `none` would let old copies by unnoticed.
    pub(super) fn can_follow(&self, earlier: &Self) -> bool {
        self.name() == earlier.name() || (earlier, self) == (&Self::Window, &Self::Full)
    }

    pub(super) fn treatment(&self, timestamp_ms: Option<i64>) -> Treatment {
        match (self, timestamp_ms) {
            (Self::Ordered, _) => Treatment { drops_below_mark: true, remembers: false },
            (Self::FullInRange(range), Some(time)) => Treatment {
                drops_below_mark: !(range.start_ms()..=range.end_ms()).contains(&time),
                remembers: (range.pad_start_ms()..=range.end_ms()).contains(&time),
            },
            _ => Treatment { drops_below_mark: false, remembers: true },
        }
    }
}

/// What a strategy comes to for one record.
#[derive(Debug, Clone, Copy)]
pub(super) struct Treatment {
    pub drops_below_mark: bool,
    /// The change still counts once the mark has moved on.
    pub remembers: bool,
}

/// What the host knows of the fate of its output.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Delivery {
    /// The host commits only once the output is written, and resumes from its last commit.
    #[default]
    Committed,
    /// The broker may deliver a record again whose output was lost, so each record comes with its offset.
    Replayed,
}

/// What is done with the records that pass.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Sink {
    /// They are applied by key, so a repeat passes again wherever dropping it could leave an old row.
    #[default]
    Keyed,
    /// They are only added up or sent on, so every proven repeat is dropped.
    Append,
}

impl Sink {
    /// Every kind of sink, after its name.
    pub const ALL: [(&str, Self); 2] = [("keyed", Self::Keyed), ("append", Self::Append)];

    /// Reads a name, in any case.
    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, sink)| sink)
    }

    /// Returns its name.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }
}

/// How a filter judges.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Keeps this filter's state apart from others in the same store.
    pub stream: String,
    /// What the filter drops.
    pub strategy: Strategy,
    /// The number of changes held in memory, over all partitions.
    pub window: u32,
    /// The number of changes that `window` keeps in the store behind those. None is the store's default.
    pub history: Option<u64>,
    /// What is done with the records that pass.
    pub sink: Sink,
    /// The random, secret key of the fingerprints. Stored state keeps the seed that it began with.
    pub seed: [u64; 2],
    /// Even a MongoDB key may name several documents. No other key is ever taken to name one row.
    pub keys_not_unique: bool,
    /// How many partitions each topic has, unless the topic has its own count. None means any number.
    pub partitions: Option<u32>,
    /// How many offsets back a partition's records are known when they are read again. Each takes 5 bytes of the
    /// store, so a host that never reads a record twice says 0.
    pub reread_depth: u32,
    /// No drop rests on another partition's state, so partitions can move between filters.
    pub truncates_by_partition: bool,
    /// What the host knows of the fate of its output.
    pub delivery: Delivery,
    /// A gap in the offsets may hide records that another filter passed.
    pub gaps_hide_records: bool,
    /// Where records hold a position or an event id, in a stream that floodmark does not know.
    pub identity: Identity,
    /// Keeps caches to a few kilobytes.
    pub frugal: bool,
    /// The host has no store and never commits, so under every strategy what leaves the window is forgotten.
    pub storeless: bool,
    /// The state will not be opened again, so a commit stores only what has left the window.
    pub scratch: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            stream: "default".into(),
            strategy: Strategy::default(),
            window: DEFAULT_WINDOW,
            history: None,
            sink: Sink::default(),
            seed: [0; 2],
            keys_not_unique: false,
            partitions: None,
            reread_depth: DEFAULT_REREAD_DEPTH,
            truncates_by_partition: false,
            delivery: Delivery::default(),
            gaps_hide_records: false,
            identity: Identity::default(),
            frugal: false,
            storeless: false,
            scratch: false,
        }
    }
}

impl Settings {
    /// Returns the number of changes that are kept behind the window.
    pub fn history_limit(&self) -> u64 {
        match self.strategy {
            _ if self.storeless => 0,
            Strategy::Window => self.history.unwrap_or(HISTORY_ON_DISK),
            Strategy::Full | Strategy::FullInRange(_) => u64::MAX,
            Strategy::Ordered | Strategy::None => 0,
        }
    }

    /// Says what is wrong, if anything.
    pub fn check(&self) -> Result<(), Error> {
        if !(1..=MAX_WINDOW).contains(&self.window) {
            Err(Error::Invalid(format!("the window is {}; it must be from 1 to {MAX_WINDOW}", self.window)))
        } else if self.stream.len() > MAX_NAME_BYTES {
            Err(Error::Invalid(format!("the stream's name is longer than {MAX_NAME_BYTES} bytes")))
        } else {
            Ok(())
        }
    }
}
