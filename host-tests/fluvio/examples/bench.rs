//! Times the SmartModule beside the identity: only the calls into each, since this host is not optimised.

use anyhow::Result;
use floodmark_fluvio_tests::load::steady;
use floodmark_fluvio_tests::{Module, Precompiled, batch, built, floodmark};
use fluvio_smartmodule::Record;

const RECORDS: u64 = 100_000;
const BATCH_RECORDS: usize = 100;
const TRIALS: usize = 5;

fn main() -> Result<()> {
    let identity = Precompiled::new(&built("target/modules/wasm32-unknown-unknown/release/examples/identity.wasm"))?;
    let floodmark = Precompiled::new(&floodmark())?;
    let records: Vec<_> = (0..RECORDS).map(steady).map(|(key, value, _)| Record::new_key_value(key, value)).collect();
    for (name, module, parameters) in [
        ("identity, on the SDK's macros", &identity, &[][..]),
        ("floodmark", &floodmark, &[]),
        ("floodmark, suppressing", &floodmark, &[("suppress-by", "id")]),
    ] {
        let (mut least_ns, mut memory_bytes) = (u128::MAX, 0);
        for _ in 0..TRIALS {
            let mut instance = module.start(parameters)?;
            let at_start = instance.busy;
            for (number, records) in records.chunks(BATCH_RECORDS).enumerate() {
                instance.filter(batch(number * BATCH_RECORDS, records)?)?;
            }
            (least_ns, memory_bytes) = (least_ns.min((instance.busy - at_start).as_nanos()), instance.memory_bytes());
        }
        println!(
            "Fluvio, {name}: {} ns a record, {} MB of memory",
            least_ns / u128::from(RECORDS),
            memory_bytes / 1_000_000
        );
    }
    Ok(())
}
