import type { BrokerRecord } from "../generated/interfaces/floodmark-cdc-types.js";
import { InvalidError } from "./errors.js";

const WORDS_PER_RECORD = 13;
const SPAN_STARTS = [0, 2, 4, 6];
const NO_NUMBER = -(2n ** 63n);
const NO_PARTITION = 2 ** 32 - 1;
const MOST_BYTES = 2 ** 31;
/** A batch enters the component in pieces, so that its size does not count against the memory limit. */
const PIECE_BYTES = 4 << 20;
const MOST_NAMES = 1024;

/** Lays one batch after another out as `judge-packed` takes it, in buffers that it reuses. */
export class Packer {
  #data = Buffer.alloc(0);
  #end = 0;
  #index = new DataView(new ArrayBuffer(0));
  #indexEnd = 0;
  /** Topics and the names of headers come again and again, and encoding a short string is slow. */
  readonly #names = new Map<string, Buffer>();

  /** Begins a batch of `count` records. */
  begin(count: number): void {
    const indexBytes = count * WORDS_PER_RECORD * 4;
    if (indexBytes > this.#index.byteLength) this.#index = new DataView(new ArrayBuffer(indexBytes));
    if (this.#data.length > 2 * PIECE_BYTES) this.#data = Buffer.alloc(0);
    this.#end = this.#indexEnd = 0;
  }

  add({ topic, key, value, headers, offset, timestampMs, partition }: BrokerRecord): void {
    this.#closeSpan(this.#append(this.#encoded(topic)));
    this.#closeSpan(this.#append(key));
    this.#closeSpan(this.#append(value));
    const headersStart = this.#end;
    for (const header of headers) {
      this.#appendWithLength(this.#encoded(header.name));
      this.#appendWithLength(header.value);
    }
    this.#closeSpan(headersStart);
    this.#index.setBigInt64(this.#indexEnd, offset ?? NO_NUMBER, true);
    this.#index.setBigInt64(this.#indexEnd + 8, timestampMs ?? NO_NUMBER, true);
    this.#index.setUint32(this.#indexEnd + 16, partition ?? NO_PARTITION, true);
    this.#indexEnd += 20;
  }

  /** Returns the records from `first` on, up to `limit` or to a piece's size. */
  piece(first: number, limit: number): [data: Uint8Array, index: Uint32Array] {
    const words = new Uint32Array(this.#index.buffer, 0, this.#indexEnd / 4);
    const startOf = (place: number): number => words[place * WORDS_PER_RECORD] ?? this.#end;
    const start = startOf(first);
    let end = first;
    while (end < limit && startOf(end) - start < PIECE_BYTES) end++;
    const index = words.subarray(first * WORDS_PER_RECORD, end * WORDS_PER_RECORD);
    const rebase = (word: number, at: number): number =>
      SPAN_STARTS.includes(at % WORDS_PER_RECORD) ? word - start : word;
    return [this.#data.subarray(start, startOf(end)), start === 0 ? index : index.map(rebase)];
  }

  #closeSpan(start: number): void {
    this.#index.setUint32(this.#indexEnd, start, true);
    this.#index.setUint32(this.#indexEnd + 4, this.#end - start, true);
    this.#indexEnd += 8;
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
    const length = bytes?.length ?? 0;
    // Buffer's writeUInt32LE checks its arguments, at several times this cost.
    for (let byte = 0; byte < 4; byte++) this.#data[start + byte] = length >>> (8 * byte);
    this.#append(bytes);
  }

  #reserve(length: number): number {
    const start = this.#end;
    this.#end += length;
    if (this.#end > this.#data.length) {
      if (this.#end > MOST_BYTES) throw new InvalidError("with it the batch is over 2 GiB; give smaller batches");
      this.#data = Buffer.concat([this.#data], Math.min(2 * this.#end, MOST_BYTES));
    }
    return start;
  }
}
