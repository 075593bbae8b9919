//! Takes the repeats out of a dump on standard input: `floodmark-example STATE < DUMP`.

use std::error::Error;
use std::io::{self, BufRead, Write};

use floodmark_host::Filter;
use floodmark_host::dedup::Settings;
use floodmark_host::stores::RedbStore;

fn main() -> Result<(), Box<dyn Error>> {
    let state = std::env::args().nth(1).ok_or("usage: floodmark-example STATE < DUMP")?;
    let mut filter = Filter::open(RedbStore::open(state)?, Settings::default())?;
    let (mut lines, mut output) = (io::stdin().lock().lines().peekable(), io::stdout().lock());
    while lines.peek().is_some() {
        let batch = lines.by_ref().take(1000).collect::<Result<Vec<_>, _>>()?;
        output.write_all(filter.sift(&batch.join("\n"))?.as_bytes())?;
        output.flush()?;
        // Only after the output: a crash in between then costs repeats, and never a change.
        filter.commit(None)?;
    }
    Ok(())
}
