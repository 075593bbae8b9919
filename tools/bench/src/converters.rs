//! The same changes as Avro and as Protobuf.

use anyhow::{Result, ensure};

use crate::forms::{Form, Sample};
use crate::stream::Shape;
use crate::{Bench, measure, runs};

pub fn run(bench: &Bench) -> Result<()> {
    let write = |form: Form| {
        let sample = Sample::write(&bench.directory, &Shape::usual(bench.records), form)?;
        let (_, output) = measure::checked(bench.dedup(&sample, &[]))?;
        ensure!(output == sample.changes, "{} gave {output:?}, where {:?} is right", form.name(), sample.changes);
        Ok(sample)
    };
    let (avro, protobuf) = (write(Form::Avro)?, write(Form::Protobuf)?);
    let [usual, own] = runs::in_turn(bench.rounds, [&|| bench.dedup(&avro, &[]), &|| bench.dedup(&protobuf, &[])])?;
    println!("\n| Form | CPU s | Wall s | Peak MB | CPU, times Avro's |\n|---|--:|--:|--:|--:|");
    println!("| protobuf, {} bytes | {own} | {} |", protobuf.all.bytes / protobuf.all.lines, own.cpu_over(&usual));
    Ok(())
}
