//! Writes each record to the topic that its key names, using only the official SDK.

#![no_main]

use redpanda_transform_sdk::{WriteOptions, on_record_written};

#[unsafe(no_mangle)]
extern "C" fn _start() {
    on_record_written(|event, writer| {
        let topic = event.record.key().and_then(|key| str::from_utf8(key).ok());
        writer.write_with_options(&event.record, WriteOptions::new(topic))
    })
}
