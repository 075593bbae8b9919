//! `floodmark dedup`: judge a chunk, write what passes, and only then commit.

mod arguments;
mod bookmark;
mod dropped;
mod exact_file;
mod file_mark;
mod files;
mod input_mark;
mod output;
mod preview;
mod progress;
mod run;
mod scratch;
mod session;
mod strays;
mod tally;

pub use arguments::Arguments;
pub use run::run;
