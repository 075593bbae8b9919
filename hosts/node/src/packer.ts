import type { BrokerRecord } from "../generated/interfaces/floodmark-cdc-types.js";

const WORDS_PER_RECORD = 13;
const NO_NUMBER = -(2n ** 63n);
const NO_PARTITION = 2 ** 32 - 1;
/** A batch is cut after so many bytes, which bounds both this buffer and its copy in the component. */
const FULL_BYTES = 4 << 20;
const MOST_NAMES = 1024;

/** Lays records out as `judge-packed` takes them, in a buffer that it reuses. */
export class Packer {
  #data = Buffer.alloc(0);
  #end = 0;
  /** Topics and the names of headers come again and again, and encoding a short string is slow. */
  readonly #names = new Map<string, Buffer>();

  /** Packs the records from `first` on, until the batch is full. The result is valid until the next call. */
  pack(records: readonly BrokerRecord[], first: number, end: number): [data: Uint8Array, index: Uint32Array] {
    const index = new DataView(new ArrayBuffer((end - first) * WORDS_PER_RECORD * 4));
    let at = 0;
    const closeSpan = (start: number): void => {
      index.setUint32(at, start, true);
      index.setUint32(at + 4, this.#end - start, true);
      at += 8;
    };
    this.#end = 0;
    for (let place = first; place < end && this.#end < FULL_BYTES; place++) {
      const { topic, key, value, headers, offset, timestampMs, partition } = records[place];
      closeSpan(this.#append(this.#encoded(topic)));
      closeSpan(this.#append(key));
      closeSpan(this.#append(value));
      const headersStart = this.#end;
      for (const header of headers) {
        this.#appendWithLength(this.#encoded(header.name));
        this.#appendWithLength(header.value);
      }
      closeSpan(headersStart);
      index.setBigInt64(at, offset ?? NO_NUMBER, true);
      index.setBigInt64(at + 8, timestampMs ?? NO_NUMBER, true);
      index.setUint32(at + 16, partition ?? NO_PARTITION, true);
      at += 20;
    }
    return [this.#data.subarray(0, this.#end), new Uint32Array(index.buffer, 0, at / 4)];
  }

  #encoded(name: string): Buffer {
    let bytes = this.#names.get(name);
    if (!bytes) {
      if (this.#names.size === MOST_NAMES) this.#names.clear();
      this.#names.set(name, (bytes = Buffer.from(name)));
    }
    return bytes;
  }

  /** Returns where the bytes start. */
  #append(bytes: Uint8Array | undefined): number {
    if (!bytes?.length) return this.#end;
    const start = this.#reserve(bytes.length);
    this.#data.set(bytes, start);
    return start;
  }

  #appendWithLength(bytes: Uint8Array | undefined): void {
    const start = this.#reserve(4);
    this.#data.writeUInt32LE(bytes?.length ?? 0, start);
    this.#append(bytes);
  }

  #reserve(length: number): number {
    const start = this.#end;
    this.#end += length;
    if (this.#end > this.#data.length)
      this.#data = Buffer.concat([this.#data], this.#end + Math.min(this.#end, FULL_BYTES));
    return start;
  }
}
