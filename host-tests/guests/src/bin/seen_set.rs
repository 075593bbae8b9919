//! The obvious deduplicator, and a wrong one: it takes the broker's replay for the source's repeat.

#![no_main]

use std::cell::RefCell;
use std::collections::BTreeSet;

use redpanda_transform_sdk::on_record_written;

#[unsafe(no_mangle)]
extern "C" fn _start() {
    let seen = RefCell::new(BTreeSet::new());
    on_record_written(|event, writer| {
        let is_new = seen.borrow_mut().insert(event.record.value().map(<[u8]>::to_vec));
        if is_new { writer.write(event.record) } else { Ok(()) }
    })
}
