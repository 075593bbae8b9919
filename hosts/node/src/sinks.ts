// A sink holds the output itself, so it knows when a batch is written, and commits then.

import { Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";

import type { Filter, Loan } from "./filter.js";
import { type Output, type Writer, writerOf } from "./output.js";
import type { AnyRecord } from "./records.js";

const BATCH_RECORDS = 1000;
const BATCH_BYTES = 1 << 20;

type Done = (error?: Error | null) => void;

interface Form<Chunk, Passed> {
  objectMode: boolean;
  highWaterMark: number;
  judge: (chunks: Chunk[], isLast: boolean) => Passed;
  chunksOf: (passed: Passed) => unknown[];
}

class FilterSink<Chunk, Passed extends { length: number }> extends Writable {
  readonly #filter: Filter;
  readonly #form: Form<Chunk, Passed>;
  readonly #writer: Writer<Passed>;
  readonly #loan: Loan;

  constructor(filter: Filter, output: Output<Passed>, form: Form<Chunk, Passed>) {
    super({ objectMode: form.objectMode, highWaterMark: form.highWaterMark });
    this.#filter = filter;
    this.#form = form;
    this.#loan = filter.lend();
    try {
      this.#writer = writerOf(output, form.chunksOf, (error) => this.destroy(error));
    } catch (error) {
      this.#loan.end("keep");
      throw error;
    }
  }

  override _writev(entries: { chunk: Chunk }[], done: Done): void {
    // The pause lets the next batch gather, so that a fast output does not cost a commit for each record.
    this.#deliver(
      entries.map(({ chunk }) => chunk),
      false,
    )
      .then(() => setImmediate())
      .then(
        () => done(),
        (error: unknown) => done(asError(error)),
      );
  }

  override _final(done: Done): void {
    this.#deliver([], true)
      .then(() => this.#writer.end())
      .then(
        () => done(),
        (error: unknown) => done(asError(error)),
      );
  }

  override _destroy(error: Error | null, done: Done): void {
    if (!this.writableFinished) this.#writer.abort();
    this.#loan.end(this.writableFinished ? "keep" : "roll back");
    done(error);
  }

  async #deliver(chunks: Chunk[], isLast: boolean): Promise<void> {
    const passed = this.#loan.use(() => this.#form.judge(chunks, isLast));
    if (passed.length > 0) await this.#writer.write(passed);
    // Once it is destroyed, the filter may be judging for someone else.
    if (!this.destroyed) this.#loan.use(() => this.#filter.commit());
  }
}

/** Node takes a callback without an error for success, and a promise can be rejected without one. */
function asError(reason: unknown): Error {
  return reason ? (reason as Error) : new Error("the output failed, and gave no reason");
}

/** Takes records, gives each batch that passes to `output`, and commits it once it is written. */
export function recordSink<T extends AnyRecord>(filter: Filter, output: Output<T[]>): Writable {
  return new FilterSink<T, T[]>(filter, output, {
    objectMode: true,
    highWaterMark: BATCH_RECORDS,
    judge: (records) => filter.passing(records),
    chunksOf: (records) => records,
  });
}

/** The same for the bytes of a dump. */
export function dumpSink(filter: Filter, output: Output<Buffer>): Writable {
  return new FilterSink<Buffer, Buffer>(filter, output, {
    objectMode: false,
    highWaterMark: BATCH_BYTES,
    judge: (pieces, isLast) => filter.sift(Buffer.concat(pieces), isLast).passed,
    chunksOf: (bytes) => [bytes],
  });
}
