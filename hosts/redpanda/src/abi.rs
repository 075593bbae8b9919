//! `redpanda_transform`, version 2: reading batches and writing records.

use std::ops::RangeInclusive;

use crate::payload::put_bytes;

const TOPIC_OPTION: u8 = 1;

#[link(wasm_import_module = "redpanda_transform")]
unsafe extern "C" {
    /// The broker learns the version from this import's name.
    pub safe fn check_abi_version_2();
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
    fn write_record(payload: *const u8, len: usize) -> i32;
    fn write_record_with_options(payload: *const u8, len: usize, options: *const u8, options_len: usize) -> i32;
}

/// Some records of one partition.
pub struct Batch {
    pub offsets: RangeInclusive<i64>,
    pub records: i32,
    pub largest_payload_bytes: usize,
}

/// Where a record lies in its partition.
pub struct Place {
    pub offset: i64,
    pub timestamp_ms: Option<i64>,
}

/// Waits for the next batch. The broker takes the last one for done, and drops any of its records left unread.
pub fn next_batch() -> Result<Batch, String> {
    let (mut first, mut records, mut span) = (0, 0, 0);
    let code =
        read_batch_header(&mut first, &mut records, &mut 0, &mut 0, &mut span, &mut 0, &mut 0, &mut 0, &mut 0, &mut 0);
    let largest_payload_bytes = checked(code, "give a batch")?;
    Ok(Batch { offsets: first..=first.saturating_add(span.into()), records, largest_payload_bytes })
}

/// Reads the next record into `payload`, whose capacity must suffice.
#[inline]
pub fn read(payload: &mut Vec<u8>) -> Result<Place, String> {
    let (mut timestamp_ms, mut offset) = (0, 0);
    // SAFETY: the broker writes no more than the capacity, and returns how much it wrote.
    unsafe {
        let code = read_next_record(&mut 0, &mut timestamp_ms, &mut offset, payload.as_mut_ptr(), payload.capacity());
        payload.set_len(checked(code, "give a record")?);
    }
    Ok(Place { offset, timestamp_ms: Some(timestamp_ms).filter(|&time_ms| time_ms >= 0) })
}

/// Writes to the first output topic.
#[inline]
pub fn write(payload: &[u8]) -> Result<(), String> {
    // SAFETY: the pointer and the length are a slice's.
    checked(unsafe { write_record(payload.as_ptr(), payload.len()) }, "take a record").map(drop)
}

/// An output topic other than the first.
pub struct Topic {
    options: Vec<u8>,
}

impl Topic {
    pub fn new(name: &str) -> Self {
        let mut options = vec![TOPIC_OPTION];
        put_bytes(&mut options, name.as_bytes());
        Self { options }
    }

    pub fn write(&self, payload: &[u8]) -> Result<(), String> {
        let options = &self.options;
        // SAFETY: each pointer and length are a slice's.
        let code =
            unsafe { write_record_with_options(payload.as_ptr(), payload.len(), options.as_ptr(), options.len()) };
        checked(code, "take a dropped record").map(drop)
    }
}

#[inline]
fn checked(code: i32, action: &str) -> Result<usize, String> {
    usize::try_from(code).map_err(|_| format!("the broker would not {action} (error {code})"))
}
