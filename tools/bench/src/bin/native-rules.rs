//! `native-rules FILE AVRO_SCHEMA`: floodmark's own reader and rules, on one thread and without the sandbox.
//! No tuning of the host can make the program faster than this.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::{env, os};

use anyhow::{Result, bail};
use floodmark::dedup::{Filter, Settings};
use floodmark::dump::{Dump, Joiner, Parser};
use floodmark::limits::MAX_PLANS_BYTES;
use floodmark::packed;
use floodmark::schemas::{SchemaId, Schemas};
use floodmark::store::MemoryStore;

const READ_BYTES: u64 = 256 << 10;
const VALUE_SCHEMA: SchemaId = SchemaId::Number(2);

fn main() -> Result<()> {
    let [_, path, schema] = &Vec::from_iter(env::args())[..] else { bail!("usage: native-rules FILE AVRO_SCHEMA") };
    let mut schemas = Schemas::new(MAX_PLANS_BYTES);
    schemas.supply(VALUE_SCHEMA, &[&fs::read_to_string(schema)?])?;
    let mut filter = Filter::open(MemoryStore::default(), Settings::default())?;
    let (input, mut output) = (File::open(path)?, File::from(os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?));
    let (mut parser, mut joiner, mut dump, mut text) =
        (Parser::default(), Joiner::default(), Dump::default(), Vec::new());
    while (&input).take(READ_BYTES).read_to_end(&mut text)? > 0 {
        let in_place = parser.read_in_place(&text, &mut dump);
        let used = in_place.map_or_else(|| parser.read(&text, &mut dump), Ok)?;
        let mut passes = Vec::with_capacity(dump.places.len());
        for record in packed::records(if in_place.is_some() { &text } else { dump.batch.data() }, dump.batch.index()) {
            passes.push(filter.judge_with(&record?, &schemas)?.passes());
        }
        joiner.pieces(&text, &dump, passes.into_iter()).into_iter().try_for_each(|piece| output.write_all(piece))?;
        text.drain(..used);
        dump.clear();
    }
    Ok(())
}
