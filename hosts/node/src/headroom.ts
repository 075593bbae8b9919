// The component's allocator grows its memory by a few pages at a time. V8 counts the whole memory as new
// at each step, and answers with a full collection of the host's heap. So the memory is grown in large steps.

const MOST_BYTES = 2 ** 32;

interface CoreExports {
  memory: WebAssembly.Memory;
  cabi_realloc(pointer: number, oldSize: number, alignment: number, newSize: number): number;
}

/** Keeps free room in the component's heap. Pages that are never written take none of the machine's memory. */
export class Headroom {
  #core?: CoreExports;
  #knownBytes = 0;

  constructor(private readonly limitBytes: number) {}

  /** For jco, which shows the core module's exports in no other way. */
  readonly instantiateCore = (module: WebAssembly.Module, imports: WebAssembly.Imports): WebAssembly.Instance => {
    const instance = new WebAssembly.Instance(module, imports);
    if ("cabi_realloc" in instance.exports) this.#core = instance.exports as unknown as CoreExports;
    return instance;
  };

  /** Doubles the memory if it has grown since the last time, up to half of its limit. */
  restore(): void {
    const bytes = this.#core?.memory.buffer.byteLength ?? 0;
    if (!this.#core || bytes === this.#knownBytes) return;
    const room = Math.min(bytes, Math.floor(Math.min(this.limitBytes, MOST_BYTES) / 2) - bytes);
    // The canonical ABI has no `free`, so the block is shrunk to one byte.
    if (room > 0) this.#core.cabi_realloc(this.#core.cabi_realloc(0, 0, 1, room), room, 1, 1);
    this.#knownBytes = this.#core.memory.buffer.byteLength;
  }
}
