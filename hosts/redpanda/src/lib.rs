//! floodmark as a Redpanda data transform. `docs/redpanda.md` is its manual.
//!
//! It uses the broker's imports directly, since the official SDK hides the offsets that make replays safe.

#![cfg(target_arch = "wasm32")]

mod abi;
mod budget;
mod judge;
mod payload;
mod registry;
mod transform;
mod wasi;

/// The broker calls this once, and it never returns.
#[unsafe(no_mangle)]
extern "C" fn _start() {
    abi::check_abi_version_2();
    std::panic::set_hook(Box::new(|panic| wasi::warn(panic)));
    let Err(cause) = transform::Transform::new(wasi::environment()).and_then(transform::Transform::run);
    wasi::warn(cause);
    wasi::proc_exit(1)
}
