//! How much promise 2 has demanded of a filter, and why it has not demanded more.

use std::fmt;
use std::ops::AddAssign;

macro_rules! excuses {
    ($($(#[doc = $doc:literal])* $excuse:ident,)*) => {
        /// Why the model lets a record pass.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Excuse { $($(#[doc = $doc])* $excuse,)* }

        impl Excuse {
            /// Every excuse.
            pub const ALL: &[Self] = &[$(Self::$excuse,)*];
        }
    };
}

excuses! {
    /// The host failed, and is not one that writes each record once.
    HostFault,
    /// It has no name, or this occurrence of its look has not plainly passed in its partition.
    Unknown,
    /// It passed too long ago, or where the strategy does not remember.
    Forgotten,
    /// Something doubtful has passed for its key since.
    InDoubt,
    /// The output and its visit disagree on the order of its key's changes.
    Overtaken,
    /// It has left the window, and its topic has gained partitions.
    KeysMoved,
    /// It has no key, and its visit may lack records that went to other partitions.
    DealtAfresh,
    /// Another run has come in its visit from elsewhere, and a filter may count afresh from there.
    MixedRuns,
    /// Its visit may have outgrown the window.
    Uncounted,
    /// Its partition has been read out of order, in a way that offsets do not prove to be a reread.
    OutOfOrder,
    /// The log has rewound, and when a new mark starts is the filter's own choice.
    Rewound,
    /// A filter that is told no partition cannot see where its visit begins.
    VisitUnseen,
}

/// The drops of a filter, by whether the model demanded them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Demand {
    /// The records that had to be dropped.
    pub demanded: usize,
    /// The repeats in streams so plain that none at all may pass.
    pub in_plain_streams: usize,
    excused: [usize; Excuse::ALL.len()],
}

impl Demand {
    /// Counts records that were dropped, although they need not have been.
    pub fn excuse(&mut self, excuse: Excuse, drops: usize) {
        self.excused[excuse as usize] += drops;
    }

    /// Returns the number of drops that had this excuse.
    pub fn excused(&self, excuse: Excuse) -> usize {
        self.excused[excuse as usize]
    }

    /// Returns the number of records that were dropped.
    pub fn dropped(&self) -> usize {
        self.demanded + self.excused.iter().sum::<usize>()
    }

    /// Returns the share of the drops that was demanded, in the runs where the model applies.
    pub fn percent(&self) -> f64 {
        100.0 * self.demanded as f64 / (self.dropped() - self.excused(Excuse::HostFault)).max(1) as f64
    }
}

impl AddAssign for Demand {
    fn add_assign(&mut self, other: Self) {
        self.demanded += other.demanded;
        self.in_plain_streams += other.in_plain_streams;
        self.excused.iter_mut().zip(other.excused).for_each(|(sum, drops)| *sum += drops);
    }
}

impl fmt::Display for Demand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} dropped, {} demanded ({:.1}%); excused:", self.dropped(), self.demanded, self.percent())?;
        let mut used = Excuse::ALL.iter().filter(|&&excuse| self.excused(excuse) > 0);
        used.try_for_each(|&excuse| write!(formatter, " {excuse:?} {}", self.excused(excuse)))
    }
}
