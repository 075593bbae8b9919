"""The component's core module, compiled once for each process."""

import contextlib
import functools
import io
from importlib import resources

import wasmtime

PREAMBLE_BYTES = 8
CORE_MODULE_SECTION = 1

# Each call from Python costs more than the rules take for a hundred records, so one call makes many allocations.
# The page holds an alignment and a size for each, and the address replaces the alignment.
ALLOCATOR = """
(module
  (import "" "realloc" (func $realloc (param i32 i32 i32 i32) (result i32)))
  (memory (export "page") 1)
  (func (export "allocate") (param $at i32)
    (loop $next
      (local.set $at (i32.sub (local.get $at) (i32.const 8)))
      (i32.store (local.get $at)
        (call $realloc (i32.const 0) (i32.const 0) (i32.load (local.get $at)) (i32.load offset=4 (local.get $at))))
      (br_if $next (local.get $at)))))
"""
ALLOCATIONS_PER_PAGE = 65_536 // 8


@functools.cache
def compiled() -> tuple[wasmtime.Engine, wasmtime.Module, wasmtime.Module]:
    """Returns the engine, the rules and the allocator."""
    config = wasmtime.Config()
    # Without a cache directory, each start compiles for some seconds.
    with contextlib.suppress(wasmtime.WasmtimeError):
        config.cache = True
    engine, component = wasmtime.Engine(config), (resources.files("floodmark") / "floodmark.wasm").read_bytes()
    return engine, wasmtime.Module(engine, first_core_module(component)), wasmtime.Module(engine, ALLOCATOR)


def first_core_module(component: bytes) -> bytes:
    sections = io.BytesIO(component[PREAMBLE_BYTES:])
    while True:
        kind, size, shift = sections.read(1)[0], 0, 0
        while (byte := sections.read(1)[0]) >= 0x80:
            size, shift = size | (byte & 0x7F) << shift, shift + 7
        contents = sections.read(size | byte << shift)
        if kind == CORE_MODULE_SECTION:
            return contents
