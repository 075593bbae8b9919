//! `suppress --by --state` on a stream of orders, as the view grows.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use floodmark_host::Instance;
use floodmark_host::stores::RedbStore;
use jiff::Timestamp;

use crate::{Bench, measure, runs};

const DAYS: usize = 100;
const START_S: i64 = 1_790_000_000;

pub fn run(bench: &Bench) -> Result<()> {
    println!("\n| Partitions | CPU s | Wall s | Peak MB | Changes a second | CPU, times the first | State MB |");
    println!("|--:|--:|--:|--:|--:|--:|--:|");
    let (changes, sizes) = (2 * bench.records, [bench.records / 10, bench.records]);
    let paths = sizes.map(|partitions| bench.directory.join(format!("orders-{partitions}.jsonl")));
    let afresh = |path: &Path| {
        let _ = fs::remove_file(bench.state());
        let mut command = Command::new("dist/floodmark");
        command.args(["suppress", "--view", "totals", "--by", "tenant,day(created_at)", "--state", &bench.state()]);
        command.arg(path);
        command
    };
    let mut states_mb = Vec::new();
    for (path, partitions) in paths.iter().zip(sizes) {
        write_orders(path, changes, partitions)?;
        let (_, output) = measure::checked_if(afresh(path), |line| line.ends_with(b"]]}\n"))?;
        ensure!(output.lines == changes as u64, "only {} of {changes} changes gave their partitions", output.lines);
        let views = Instance::new(RedbStore::open_read_only(bench.state())?)?.views()?;
        ensure!(views[0].partitions == partitions as u64, "the view has {} partitions", views[0].partitions);
        states_mb.push(fs::metadata(bench.state())?.len() / 1_000_000);
    }
    let all = runs::in_turn(bench.rounds.min(3), [&|| afresh(&paths[0]), &|| afresh(&paths[1])])?;
    for ((partitions, own), state_mb) in sizes.iter().zip(&all).zip(states_mb) {
        let rate = changes as f64 / own.of(|cost| cost.wall_s).median();
        println!("| {partitions} | {own} | {rate:.0} | {} | {state_mb} |", own.cpu_over(&all[0]));
    }
    Ok(paths.iter().map(Path::new).chain([Path::new(&bench.state())]).try_for_each(fs::remove_file)?)
}

/// Every other change is an insert, and the inserts go through all the partitions in a random order. The rest update
/// any row, under PostgreSQL's default identity, and a tenth of those move it.
fn write_orders(path: &Path, changes: usize, partitions: usize) -> Result<()> {
    let (mut file, mut random) = (BufWriter::with_capacity(1 << 20, File::create(path)?), fastrand::Rng::with_seed(4));
    let (mut order, mut rows) = (Vec::from_iter(0..partitions), Vec::new());
    random.shuffle(&mut order);
    for number in 0..changes {
        let (op, id) = if number % 2 == 0 { ('c', rows.len()) } else { ('u', random.usize(..rows.len())) };
        if op == 'c' {
            rows.push(order[id % partitions]);
        } else if random.u8(..10) == 0 {
            rows[id] = random.usize(..partitions);
        }
        let (tenant, amount) = (rows[id] / DAYS, random.u32(..100_000));
        let created_at =
            Timestamp::from_second(START_S / 86_400 * 86_400 + ((rows[id] % DAYS) * 86_400 + id % 86_400) as i64)?;
        let (lsn, ms) = (5_000_000_000 + 200 * number, 1_798_172_712_018 + number / 3);
        let value = format!(
            r#"{{"before":null,"after":{{"id":{id},"tenant":"tenant-{tenant}","created_at":"{created_at:.6}","amount":{amount}}},"source":{{"version":"3.6.1.Final","connector":"postgresql","name":"shop","ts_ms":{ms},"snapshot":"false","db":"shop","sequence":"[\"{lsn}\",\"{lsn}\"]","ts_us":{ms}000,"ts_ns":{ms}000000,"schema":"public","table":"orders","txId":{number},"lsn":{lsn},"xmin":null}},"transaction":null,"op":"{op}","ts_ms":{ms},"ts_us":{ms}000,"ts_ns":{ms}000000}}"#
        );
        let place =
            format!(r#""topic":"shop.public.orders","partition":0,"offset":{number},"tstype":"create","ts":{ms}"#);
        writeln!(file, r#"{{{place},"broker":1,"key":"{{\"id\":{id}}}","payload":{value:?}}}"#)?;
    }
    Ok(file.into_inner()?.sync_all()?)
}
