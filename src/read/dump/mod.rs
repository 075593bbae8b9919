//! Records as command-line tools print them: `kcat -J`, `rpk topic consume`, Kafka's console consumer, or bare values.
//!
//! Each record is recognised alone, so a dump may be joined anywhere. A line that fits no format is a bare value.
//! A dump that begins as a JSON array, or with objects that no line break parts, is an *export*, and is read as one.
//!
//! ```
//! let dump = floodmark::dump::Dump::of(b"Partition:2\tOffset:7\t{\"id\":1}\tnull\n");
//! let record = dump.batch.get(0).unwrap();
//! assert_eq!((record.partition, record.key, record.value), (Some(2), &b"{\"id\":1}"[..], &b""[..]));
//! ```

mod console;
mod names;
mod parser;
mod rejoin;
mod sieve;
mod split;
mod unread;
mod values;
mod wrapper;

pub use parser::{Dump, Parser, Place};
pub use rejoin::Joiner;
pub use sieve::Sieve;
pub use split::TooLong;
pub(crate) use unread::unread_parts;
pub(crate) use wrapper::MISSING_VALUE;
