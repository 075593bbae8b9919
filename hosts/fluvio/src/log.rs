//! The engine sends a module's standard error to that of the SPU.

use std::fmt::Display;

const STDERR: u32 = 2;

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    // It only reads, and the engine checks the bounds.
    safe fn fd_write(fd: u32, vectors: &[usize; 2], count: usize, written: &mut usize) -> i32;
}

pub fn line(message: impl Display) {
    let line = format!("floodmark: {message}\n");
    fd_write(STDERR, &[line.as_ptr().expose_provenance(), line.len()], 1, &mut 0);
}
