//! Passes everything, with the SDK's macros: the yardstick of the benchmark.

use fluvio_smartmodule::{Result, SmartModuleRecord, smartmodule};

#[smartmodule(filter)]
pub fn filter(_record: &SmartModuleRecord) -> Result<bool> {
    Ok(true)
}
