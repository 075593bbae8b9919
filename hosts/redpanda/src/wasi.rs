//! The little of WASI that the transform needs: its environment, its log, and a way out.

use std::fmt::Display;

const STDOUT: u32 = 1;
const STDERR: u32 = 2;

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    safe fn environ_sizes_get(count: &mut usize, bytes: &mut usize) -> i32;
    fn environ_get(pointers: *mut *mut u8, text: *mut u8) -> i32;
    // It only reads, and the broker checks the bounds.
    safe fn fd_write(fd: u32, vectors: &[usize; 2], count: usize, written: &mut usize) -> i32;
    pub safe fn proc_exit(code: u32) -> !;
}

/// Returns each variable's name and value.
pub fn environment() -> Vec<(String, String)> {
    let (mut count, mut bytes) = (0, 0);
    environ_sizes_get(&mut count, &mut bytes);
    let (mut pointers, mut text) = (vec![std::ptr::null_mut(); count], vec![0; bytes]);
    // SAFETY: both buffers have the sizes that the broker asked for.
    unsafe { environ_get(pointers.as_mut_ptr(), text.as_mut_ptr()) };
    let text = String::from_utf8_lossy(&text);
    text.split('\0').filter_map(|it| it.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

pub fn inform(message: impl Display) {
    log(STDOUT, &message);
}

pub fn warn(message: impl Display) {
    log(STDERR, &message);
}

/// A warning that any record could bring, given the first time, the second, the fourth, the eighth, and so on.
#[derive(Default)]
pub struct Seldom {
    times: u64,
}

impl Seldom {
    pub fn warn(&mut self, message: impl Display) {
        self.times += 1;
        if self.times.is_power_of_two() {
            warn(message);
        }
    }
}

/// Each write is one entry of the transform's log.
fn log(fd: u32, message: &dyn Display) {
    let line = format!("floodmark: {message}\n");
    fd_write(fd, &[line.as_ptr().expose_provenance(), line.len()], 1, &mut 0);
}
