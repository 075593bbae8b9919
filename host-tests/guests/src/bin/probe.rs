//! Obeys each record's value, such as `recurse 100`, and logs the answer. It uses the raw imports, to reach what
//! the SDK hides.

#![no_main]

use std::arch::wasm32::{i8x16_bitmask, i8x16_eq, memory_grow, u8x16_splat};
use std::hint::black_box;

#[link(wasm_import_module = "redpanda_transform")]
unsafe extern "C" {
    safe fn check_abi_version_2();
    safe fn read_batch_header(
        base_offset: &mut i64,
        record_count: &mut i32,
        leader_epoch: &mut i32,
        attributes: &mut i16,
        last_offset_delta: &mut i32,
        base_timestamp: &mut i64,
        max_timestamp: &mut i64,
        producer_id: &mut i64,
        producer_epoch: &mut i16,
        base_sequence: &mut i32,
    ) -> i32;
    fn read_next_record(attributes: &mut u8, timestamp: &mut i64, offset: &mut i64, to: *mut u8, len: usize) -> i32;
    // It only reads, and the host checks the bounds.
    safe fn write_record(payload: *const u8, len: usize) -> i32;
}

#[link(wasm_import_module = "redpanda_schema_registry")]
unsafe extern "C" {
    safe fn check_abi_version_0();
    safe fn get_schema_definition_len(id: i32, len: &mut usize) -> i32;
    fn get_schema_definition(id: i32, to: *mut u8, len: usize) -> i32;
}

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    safe fn clock_time_get(clock: u32, precision: u64, time_ns: &mut u64) -> i32;
    safe fn environ_sizes_get(count: &mut usize, bytes: &mut usize) -> i32;
    fn environ_get(pointers: *mut *mut u8, text: *mut u8) -> i32;
    safe fn fd_close(fd: u32) -> i32;
    safe fn fd_write(fd: u32, vectors: &[usize; 2], count: usize, written: &mut usize) -> i32;
    safe fn proc_exit(code: u32) -> !;
    fn random_get(to: *mut u8, len: usize) -> i32;
}

const STDOUT: u32 = 1;
const STDERR: u32 = 2;

#[unsafe(no_mangle)]
extern "C" fn _start() {
    check_abi_version_2();
    if environment().contains("REFUSE=") {
        log(STDERR, "REFUSE is set");
        proc_exit(2);
    }
    loop {
        let mut count = 0;
        let largest =
            read_batch_header(&mut 0, &mut count, &mut 0, &mut 0, &mut 0, &mut 0, &mut 0, &mut 0, &mut 0, &mut 0);
        let mut buffer = vec![0; largest as usize];
        for _ in 0..count {
            let (len, offset) = read(&mut buffer);
            // A null key and a short value take one byte of length each; the count of headers follows.
            let order = str::from_utf8(&buffer[2..len as usize - 1]).expect("text");
            let (verb, number) = order.split_once(' ').unwrap_or((order, "0"));
            log(STDOUT, &obey(verb, number.parse().expect("a number"), offset));
        }
    }
}

fn obey(verb: &str, number: usize, offset: i64) -> String {
    match verb {
        "offset" => offset.to_string(),
        "environment" => environment(),
        "clock" => {
            let mut time_ns = 0;
            clock_time_get(number as u32, 0, &mut time_ns);
            time_ns.to_string()
        }
        "random" => {
            let mut bytes = vec![0_u8; number];
            // SAFETY: the length is the buffer's.
            unsafe { random_get(bytes.as_mut_ptr(), bytes.len()) };
            format!("{bytes:?}")
        }
        "schema" => schema(number as i32),
        "shout" => "a".repeat(number),
        "close" => fd_close(number as u32).to_string(),
        "grow" => (memory_grow(0, number) != usize::MAX).to_string(),
        "recurse" => recurse(number).to_string(),
        "spin" => (0..number).map(black_box).count().to_string(),
        "simd" => i8x16_bitmask(i8x16_eq(u8x16_splat(number as u8), u8x16_splat(7))).to_string(),
        "read-into" => read(&mut vec![0; number]).0.to_string(),
        "write-zeros" => write_record(vec![0; number].as_ptr(), number).to_string(),
        "write-at" => write_record(number as *const u8, 3).to_string(),
        _ => panic!("unknown order"),
    }
}

/// Gives the payload's length, or an error code, and the record's offset.
fn read(buffer: &mut [u8]) -> (i32, i64) {
    let mut offset = 0;
    // SAFETY: the length is the buffer's.
    let len = unsafe { read_next_record(&mut 0, &mut 0, &mut offset, buffer.as_mut_ptr(), buffer.len()) };
    (len, offset)
}

fn environment() -> String {
    let (mut count, mut bytes) = (0, 0);
    environ_sizes_get(&mut count, &mut bytes);
    let (mut pointers, mut text) = (vec![std::ptr::null_mut(); count], vec![0; bytes]);
    // SAFETY: both buffers have the sizes that the host asked for.
    unsafe { environ_get(pointers.as_mut_ptr(), text.as_mut_ptr()) };
    String::from_utf8_lossy(&text).replace('\0', ";")
}

/// Gives the encoded definition, or an error code.
fn schema(id: i32) -> String {
    check_abi_version_0();
    let mut len = 0;
    let code = get_schema_definition_len(id, &mut len);
    if code != 0 {
        return code.to_string();
    }
    let mut definition = vec![0; len];
    // SAFETY: the length is the buffer's.
    let filled = unsafe { get_schema_definition(id, definition.as_mut_ptr(), len) };
    definition[..filled as usize].escape_ascii().to_string()
}

fn log(fd: u32, text: &str) {
    fd_write(fd, &[text.as_ptr() as usize, text.len()], 1, &mut 0);
}

fn recurse(depth: usize) -> usize {
    if depth == 0 { 0 } else { black_box(recurse(depth - 1)) + 1 }
}
