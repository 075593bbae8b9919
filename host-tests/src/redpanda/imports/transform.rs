//! `redpanda_transform`: reading batches and writing records.

use std::time::Instant;
use std::vec;

use wasmtime::{Caller, Linker, Result, format_err};

use super::{Host, split};
use crate::redpanda::wire::take_bytes;
use crate::redpanda::{Payload, Record, Written};

pub const MODULE: &str = "redpanda_transform";

const NO_ACTIVE_TRANSFORM: i32 = -1;
const INVALID_BUFFER: i32 = -2;
const INVALID_WRITE: i32 = -3;
const TOPIC_OPTION: u8 = 1;

/// The batch that the module is working on.
pub(super) struct Batch {
    unread: vec::IntoIter<Record>,
    current_offset: i64,
    began: Instant,
}

pub(super) fn link(linker: &mut Linker<Host>) -> Result<()> {
    linker.func_wrap(MODULE, "check_abi_version_1", || ())?;
    linker.func_wrap(MODULE, "check_abi_version_2", || ())?;
    linker.func_wrap(MODULE, "read_batch_header", read_batch_header)?;
    linker.func_wrap(MODULE, "read_next_record", read_next_record)?;
    linker.func_wrap(MODULE, "write_record", |caller: Caller<Host>, buffer, len| write(caller, buffer, len, 0, 0))?;
    linker.func_wrap(MODULE, "write_record_with_options", write)?;
    Ok(())
}

/// Ends the current batch, unread records and all, and waits for the next. Returns the size of its largest payload.
#[expect(clippy::too_many_arguments, reason = "the ABI has one pointer for each field")]
fn read_batch_header(
    mut caller: Caller<Host>,
    base_offset: u32,
    record_count: u32,
    leader_epoch: u32,
    attributes: u32,
    last_offset_delta: u32,
    base_timestamp: u32,
    max_timestamp: u32,
    producer_id: u32,
    producer_epoch: u32,
    base_sequence: u32,
) -> Result<i32> {
    let fuel = caller.get_fuel()?;
    let (mut guest, host) = split(&mut caller)?;
    if let Some(batch) = host.batch.take() {
        host.report.usage.busy = batch.began.elapsed();
        host.report.usage.fuel += host.metered_fuel - fuel;
    }
    host.metered_fuel = fuel;
    host.report.usage.peak_memory_bytes = guest.0.len();
    host.send_report();

    let records = host.batches.recv().map_err(|_| format_err!("the VM was shut down"))?;
    let (first, last) = (&records[0], &records[records.len() - 1]);
    let newest_ms = records.iter().map(|record| record.timestamp_ms).fold(i64::MIN, i64::max);
    let largest_bytes = records.iter().map(|record| record.payload.as_bytes().len()).fold(0, usize::max);
    guest.put(base_offset, &first.offset.to_le_bytes())?;
    guest.put(record_count, &i32::try_from(records.len())?.to_le_bytes())?;
    guest.put(last_offset_delta, &i32::try_from(last.offset - first.offset)?.to_le_bytes())?;
    guest.put(base_timestamp, &first.timestamp_ms.to_le_bytes())?;
    guest.put(max_timestamp, &newest_ms.to_le_bytes())?;
    // A producer without idempotence, and one epoch for all: nothing here may give the partition away.
    guest.put(leader_epoch, &1_i32.to_le_bytes())?;
    guest.put(attributes, &0_i16.to_le_bytes())?;
    guest.put(producer_id, &(-1_i64).to_le_bytes())?;
    guest.put(producer_epoch, &(-1_i16).to_le_bytes())?;
    guest.put(base_sequence, &(-1_i32).to_le_bytes())?;

    host.wall_clock_ms = first.timestamp_ms;
    host.batch = Some(Batch { current_offset: first.offset, unread: records.into_iter(), began: Instant::now() });
    Ok(i32::try_from(largest_bytes)?)
}

/// Copies out the next payload, and refuels. A buffer that is too small leaves the record unread.
fn read_next_record(
    mut caller: Caller<Host>,
    attributes: u32,
    timestamp: u32,
    offset: u32,
    buffer: u32,
    len: u32,
) -> Result<i32> {
    let fuel = caller.get_fuel()?;
    let (mut guest, host) = split(&mut caller)?;
    guest.bytes(buffer, len)?;
    let Some(batch) = &mut host.batch else { return Ok(NO_ACTIVE_TRANSFORM) };
    let Some(record) = batch.unread.as_slice().first() else { return Ok(NO_ACTIVE_TRANSFORM) };
    let size = record.payload.as_bytes().len();
    if size > len as usize {
        return Ok(INVALID_BUFFER);
    }
    guest.put(attributes, &[0])?;
    guest.put(timestamp, &record.timestamp_ms.to_le_bytes())?;
    guest.put(offset, &record.offset.to_le_bytes())?;
    guest.put(buffer, record.payload.as_bytes())?;
    host.wall_clock_ms = record.timestamp_ms;
    batch.current_offset = record.offset;
    batch.unread.next();

    let allowance = host.settings.fuel_per_record();
    host.report.usage.fuel += host.metered_fuel - fuel;
    host.metered_fuel = allowance;
    caller.set_fuel(allowance)?;
    Ok(i32::try_from(size)?)
}

fn write(mut caller: Caller<Host>, buffer: u32, len: u32, options: u32, options_len: u32) -> Result<i32> {
    let (guest, host) = split(&mut caller)?;
    let (bytes, options) = (guest.bytes(buffer, len)?, guest.bytes(options, options_len)?);
    let Some(batch) = &host.batch else { return Ok(NO_ACTIVE_TRANSFORM) };
    let Some(payload) = Payload::from_bytes(bytes) else { return Ok(INVALID_BUFFER) };
    let topic = match options {
        [] => Some(0),
        [TOPIC_OPTION, rest @ ..] => {
            let mut rest = rest;
            let name = take_bytes(&mut rest).flatten().ok_or_else(|| format_err!("the topic option is cut short"))?;
            if !rest.is_empty() {
                return Ok(INVALID_BUFFER);
            }
            host.settings.output_topics.iter().position(|topic| topic.as_bytes() == name)
        }
        _ => return Ok(INVALID_BUFFER),
    };
    let Some(topic) = topic else { return Ok(INVALID_WRITE) };
    host.report.written.push(Written { topic, input_offset: batch.current_offset, payload });
    Ok(i32::try_from(len)?)
}
