// V8 has no limit on the memory of one instance, other than the maximum that its module declares.

import { readFileSync } from "node:fs";

import { InvalidError } from "./errors.js";

const PAGE_BYTES = 65_536;
const MOST_PAGES = 65_536;
const HEADER_BYTES = 8;
const MEMORY_SECTION = 5;
const ONE_MEMORY_WITH_A_MAXIMUM = [1, 1];

const compiled = new Map<string, WebAssembly.Module>();

/** Compiles one of the component's modules, once for each limit. V8 compiles each function at its first call. */
export function coreModule(file: string, memoryLimitBytes: number): WebAssembly.Module {
  const pages = Math.min(Math.floor(memoryLimitBytes / PAGE_BYTES), MOST_PAGES);
  const name = `${file} ${pages}`;
  const module =
    compiled.get(name) ??
    new WebAssembly.Module(withMaximum(readFileSync(new URL(`../generated/${file}`, import.meta.url)), pages));
  compiled.set(name, module);
  return module;
}

function withMaximum(wasm: Buffer<ArrayBuffer>, pages: number): Buffer<ArrayBuffer> {
  for (let section = HEADER_BYTES; section < wasm.length;) {
    const [size, body] = readLeb128(wasm, section + 1);
    if (wasm[section] === MEMORY_SECTION) {
      const [least] = readLeb128(wasm, body + ONE_MEMORY_WITH_A_MAXIMUM.length);
      if (pages < least) throw new InvalidError(`memoryLimitBytes must be at least ${least * PAGE_BYTES}`);
      const memory = [...ONE_MEMORY_WITH_A_MAXIMUM, ...leb128(least), ...leb128(pages)];
      const replacement = Buffer.from([MEMORY_SECTION, memory.length, ...memory]);
      return Buffer.concat([wasm.subarray(0, section), replacement, wasm.subarray(body + size)]);
    }
    section = body + size;
  }
  return wasm;
}

function readLeb128(wasm: Uint8Array, at: number): [value: number, end: number] {
  if (wasm[at] < 0x80) return [wasm[at], at + 1];
  const [high, end] = readLeb128(wasm, at + 1);
  return [high * 0x80 + (wasm[at] & 0x7f), end];
}

function leb128(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...leb128(value >>> 7)];
}
