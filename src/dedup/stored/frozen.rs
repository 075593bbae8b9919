//! Keeps the stored format apart from the structs in memory.
//!
//! A frozen struct fixes the order and the types of what is stored. A live struct may reorder its fields freely. One
//! that gains, loses or retypes a field stops compiling here, until its conversion is written out.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::ops::{Range, RangeInclusive};

/// The stored form of `Live`.
pub trait Frozen<Live> {
    fn freeze(live: &Live) -> Self;
    fn thaw(self) -> Live;
}

/// Declares frozen structs whose fields have the live ones' names. After `..` come the live fields that it does not store.
macro_rules! frozen {
    ($($name:ident for $live:path {
        $($(#[$attribute:meta])* $field:ident: $type:ty),* $(; ..$($unstored:ident),*)?
    })*) => {$(
        #[derive(Debug, serde::Serialize, serde::Deserialize)]
        pub struct $name { $($(#[$attribute])* pub $field: $type),* }

        impl Frozen<$live> for $name {
            fn freeze(live: &$live) -> Self {
                Self { $($field: Frozen::freeze(&live.$field)),* }
            }

            fn thaw(self) -> $live {
                $live { $($field: self.$field.thaw(),)* $($($unstored: Default::default()),*)? }
            }
        }
    )*};
}
pub(super) use frozen;

macro_rules! stored_as_they_are {
    ($($type:ty),*) => {$(
        impl Frozen<Self> for $type {
            fn freeze(live: &Self) -> Self {
                live.clone()
            }

            fn thaw(self) -> Self {
                self
            }
        }
    )*};
}
stored_as_they_are!(bool, u32, u64, u128, i64, usize, String, NonZeroU64, [u8; 8], [u64; 2], (u128, u64));
stored_as_they_are!(Range<u64>, RangeInclusive<i64>, VecDeque<(i64, i64)>);

impl<Live, F: Frozen<Live>> Frozen<Option<Live>> for Option<F> {
    fn freeze(live: &Option<Live>) -> Self {
        live.as_ref().map(F::freeze)
    }

    fn thaw(self) -> Option<Live> {
        self.map(F::thaw)
    }
}

impl<Live, F: Frozen<Live>> Frozen<Vec<Live>> for Vec<F> {
    fn freeze(live: &Vec<Live>) -> Self {
        live.iter().map(F::freeze).collect()
    }

    fn thaw(self) -> Vec<Live> {
        self.into_iter().map(F::thaw).collect()
    }
}
