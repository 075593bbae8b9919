//! Times the transform beside the identity, and checks its memory over a long stream.

use anyhow::{Result, ensure};
use floodmark_host_tests::redpanda::{Settings, Transform, Usage, Vm, floodmark, guest, steady_batches};

const TIMED_RECORDS: u64 = 500_000;
const TRIALS: usize = 5;
const LONG_RECORDS: u64 = 10_000_000;

fn main() -> Result<()> {
    let (identity, floodmark) = (Transform::load(&guest("identity")?)?, Transform::load(&floodmark()?)?);
    let suppressing = Settings::default().var("FLOODMARK_SUPPRESS_BY", "id");
    for (name, transform, settings) in [
        ("identity, on the official SDK", &identity, Settings::default()),
        ("floodmark", &floodmark, Settings::default()),
        ("floodmark, suppressing", &floodmark, suppressing),
    ] {
        let mut trials =
            (0..TRIALS).map(|_| Ok(run(transform, &settings, TIMED_RECORDS)?.1)).collect::<Result<Vec<_>>>()?;
        trials.sort_by_key(|usage| usage.busy);
        let (ns, fuel) = (trials[0].busy.as_nanos() as u64 / TIMED_RECORDS, trials[0].fuel / TIMED_RECORDS);
        println!("Redpanda, {name}: {ns} ns and {fuel} fuel a record");
    }

    // With room to grow, so that it is the module that holds itself to its budget.
    let generous = Settings { memory_limit_bytes: 1 << 30, ..Settings::default() };
    let (written, Usage { peak_memory_bytes, .. }) = run(&floodmark, &generous, LONG_RECORDS)?;
    println!("Redpanda, floodmark: {LONG_RECORDS} records in, {written} out, {peak_memory_bytes} bytes of memory");
    ensure!(peak_memory_bytes <= Settings::default().memory_limit_bytes, "it outgrew the default limit");
    ensure!(written == LONG_RECORDS / 10 * 9, "it should have dropped exactly the tenth that are repeats");
    Ok(())
}

fn run(transform: &Transform, settings: &Settings, records: u64) -> Result<(u64, Usage)> {
    let mut vm = Vm::start(transform, settings)?;
    let written = steady_batches(records).map(|batch| Ok(vm.transform(&batch)?.len() as u64)).sum::<Result<_>>()?;
    Ok((written, vm.usage()))
}
