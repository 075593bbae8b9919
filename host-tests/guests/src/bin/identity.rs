//! Copies every record, using only the official SDK. If this comes out right, the host speaks the SDK's ABI.

#![no_main]

use redpanda_transform_sdk::on_record_written;

#[unsafe(no_mangle)]
extern "C" fn _start() {
    on_record_written(|event, writer| writer.write(event.record))
}
