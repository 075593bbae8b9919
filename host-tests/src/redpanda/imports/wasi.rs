//! `wasi_snapshot_preview1`, as far as the broker goes: an environment, a log, and clocks that follow the records.

use wasmtime::ValType::{I32, I64};
use wasmtime::{Caller, FuncType, Linker, Result, Val, ValType, bail};

use super::{Guest, Host, split};
use crate::redpanda::{Level, LogLine};

const MODULE: &str = "wasi_snapshot_preview1";

const SUCCESS: i32 = 0;
const BADF: i32 = 8;
/// The broker's number for it; WASI's own is 28.
const INVAL: i32 = 16;
const NOSYS: i32 = 52;

const REALTIME_CLOCK: u32 = 0;
const LAST_CLOCK: u32 = 3;
const NS_PER_MS: i64 = 1_000_000;
const RANDOM_BYTE: u8 = 9;
/// `data_transforms_logging_line_max_bytes`.
const MAX_LOG_LINE_BYTES: usize = 1024;
/// The only argument is the transform's name.
const ARGUMENTS: &[&str] = &["transform"];

/// The broker links these, and answers each with `NOSYS`. It does not link `fd_fdstat_set_rights` or `proc_raise`.
const UNSUPPORTED: &[(&[&str], &[ValType])] = &[
    (&["fd_close", "fd_datasync", "fd_sync"], &[I32]),
    (&["fd_fdstat_get", "fd_fdstat_set_flags", "fd_filestat_get", "fd_renumber", "fd_tell"], &[I32, I32]),
    (&["fd_advise"], &[I32, I64, I64, I32]),
    (&["fd_allocate"], &[I32, I64, I64]),
    (&["fd_filestat_set_size"], &[I32, I64]),
    (&["fd_filestat_set_times"], &[I32, I64, I64, I32]),
    (&["fd_pread", "fd_pwrite", "fd_readdir"], &[I32, I32, I32, I64, I32]),
    (&["fd_prestat_dir_name"], &[I32, I32, I32]),
    (&["fd_read"], &[I32, I32, I32, I32]),
    (&["fd_seek"], &[I32, I64, I32, I32]),
    (&["path_create_directory", "path_remove_directory", "path_unlink_file", "sock_accept"], &[I32, I32, I32]),
    (&["path_filestat_get", "path_symlink", "sock_send"], &[I32, I32, I32, I32, I32]),
    (&["path_filestat_set_times"], &[I32, I32, I32, I32, I64, I64, I32]),
    (&["path_link"], &[I32, I32, I32, I32, I32, I32, I32]),
    (&["path_open"], &[I32, I32, I32, I32, I32, I64, I64, I32, I32]),
    (&["path_readlink", "path_rename", "sock_recv"], &[I32, I32, I32, I32, I32, I32]),
    (&["sock_shutdown"], &[I32, I32]),
];

pub(super) fn link(linker: &mut Linker<Host>) -> Result<()> {
    link_strings(linker, "args", |_| ARGUMENTS.iter().map(|&argument| argument.into()).collect())?;
    link_strings(linker, "environ", |host| host.settings.environment())?;
    linker.func_wrap(MODULE, "clock_res_get", clock_res_get)?;
    linker.func_wrap(MODULE, "clock_time_get", clock_time_get)?;
    linker.func_wrap(MODULE, "fd_prestat_get", |fd: u32, _: u32| if fd <= 2 { NOSYS } else { BADF })?;
    linker.func_wrap(MODULE, "fd_write", fd_write)?;
    linker.func_wrap(MODULE, "poll_oneoff", poll_oneoff)?;
    linker.func_wrap(MODULE, "proc_exit", |code: i32| -> Result<()> { bail!("the module exited with code {code}") })?;
    linker.func_wrap(MODULE, "random_get", random_get)?;
    linker.func_wrap(MODULE, "sched_yield", || SUCCESS)?;
    for &(names, parameters) in UNSUPPORTED {
        let signature = FuncType::new(linker.engine(), parameters.iter().cloned(), [I32]);
        for name in names {
            linker.func_new(MODULE, name, signature.clone(), |_, _, results| {
                results[0] = Val::I32(NOSYS);
                Ok(())
            })?;
        }
    }
    Ok(())
}

/// Links `{list}_sizes_get` and `{list}_get`, which hand over a list of C strings.
fn link_strings(linker: &mut Linker<Host>, list: &str, strings: fn(&Host) -> Vec<String>) -> Result<()> {
    linker.func_wrap(
        MODULE,
        &format!("{list}_sizes_get"),
        move |mut caller: Caller<Host>, count: u32, size: u32| {
            let (mut guest, host) = split(&mut caller)?;
            let strings = strings(host);
            guest.put(count, &(strings.len() as u32).to_le_bytes())?;
            guest.put(size, &strings.iter().map(|string| string.len() as u32 + 1).sum::<u32>().to_le_bytes())?;
            Ok(SUCCESS)
        },
    )?;
    linker.func_wrap(MODULE, &format!("{list}_get"), move |mut caller: Caller<Host>, pointers: u32, text: u32| {
        let (mut guest, host) = split(&mut caller)?;
        Ok(put_strings(&mut guest, &strings(host), pointers, text).map_or(INVAL, |()| SUCCESS))
    })?;
    Ok(())
}

fn put_strings(guest: &mut Guest, strings: &[String], mut pointer: u32, mut text: u32) -> Result<()> {
    for string in strings {
        guest.put(pointer, &text.to_le_bytes())?;
        guest.put(text, &[string.as_bytes(), b"\0"].concat())?;
        pointer += 4;
        text += string.len() as u32 + 1;
    }
    Ok(())
}

fn clock_res_get(mut caller: Caller<Host>, clock: u32, out: u32) -> Result<i32> {
    if clock > LAST_CLOCK {
        return Ok(INVAL);
    }
    split(&mut caller)?.0.put(out, &NS_PER_MS.to_le_bytes())?;
    Ok(SUCCESS)
}

fn clock_time_get(mut caller: Caller<Host>, clock: u32, _precision: u64, out: u32) -> Result<i32> {
    let (mut guest, host) = split(&mut caller)?;
    let now_ms = match clock {
        REALTIME_CLOCK => host.wall_clock_ms,
        // The other clocks tick when they are read, so that a busy wait ends.
        1..=LAST_CLOCK => {
            host.monotonic_clock_ms += 1;
            host.monotonic_clock_ms - 1
        }
        _ => return Ok(INVAL),
    };
    guest.put(out, &now_ms.wrapping_mul(NS_PER_MS).to_le_bytes())?;
    Ok(SUCCESS)
}

fn fd_write(mut caller: Caller<Host>, fd: u32, vectors: u32, count: u32, written: u32) -> Result<i32> {
    let level = match fd {
        1 => Level::Info,
        2 => Level::Warn,
        _ => return Ok(NOSYS),
    };
    let (mut guest, host) = split(&mut caller)?;
    let mut line = Vec::new();
    let (words, _) = guest.bytes(vectors, count.saturating_mul(8))?.as_chunks::<4>();
    for &[address, len] in words.as_chunks::<2>().0 {
        line.extend_from_slice(guest.bytes(u32::from_le_bytes(address), u32::from_le_bytes(len))?);
    }
    guest.put(written, &u32::try_from(line.len())?.to_le_bytes())?;
    line.truncate(MAX_LOG_LINE_BYTES);
    host.report.logs.push(LogLine { level, text: String::from_utf8_lossy(&line).into() });
    Ok(SUCCESS)
}

/// Every sleep is over at once, and no file can be waited for.
fn poll_oneoff(mut caller: Caller<Host>, subscriptions: u32, events: u32, count: u32, count_out: u32) -> Result<i32> {
    const SUBSCRIPTION_BYTES: u32 = 48;
    const EVENT_BYTES: usize = 32;
    let (mut guest, _) = split(&mut caller)?;
    let mut answers = Vec::new();
    for asked in guest.bytes(subscriptions, count.saturating_mul(SUBSCRIPTION_BYTES))?.chunks(SUBSCRIPTION_BYTES as _) {
        let (user_data, kind) = (&asked[..8], asked[8]);
        let errno = match kind {
            0 => SUCCESS,
            1 | 2 => NOSYS,
            _ => return Ok(NOSYS),
        };
        answers.extend([user_data, &(errno as u16).to_le_bytes(), &[kind]].concat());
        answers.resize(answers.len().next_multiple_of(EVENT_BYTES), 0);
    }
    guest.put(events, &answers)?;
    guest.put(count_out, &count.to_le_bytes())?;
    Ok(SUCCESS)
}

fn random_get(mut caller: Caller<Host>, buffer: u32, len: u32) -> Result<i32> {
    split(&mut caller)?.0.bytes_mut(buffer, len as usize)?.fill(RANDOM_BYTE);
    Ok(SUCCESS)
}
