// A transform cannot see what becomes of its output, so it never commits.

import { Transform, type TransformCallback } from "node:stream";

import type { Filter, Loan } from "./filter.js";
import type { AnyRecord } from "./records.js";

const BATCH_RECORDS = 1000;

abstract class FilterTransform extends Transform {
  readonly #loan: Loan;

  constructor(filter: Filter, objectMode: boolean) {
    super({ objectMode });
    this.#loan = filter.lend();
  }

  /** Pushes what `judge` returns. */
  protected pass(judge: () => unknown[], done: TransformCallback): void {
    try {
      for (const chunk of this.#loan.use(judge)) this.push(chunk);
    } catch (error) {
      done(error as Error);
      return;
    }
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#loan.end(this.readableEnded && !error ? "keep" : "roll back");
    done(error);
  }
}

class RecordTransform extends FilterTransform {
  readonly #waiting: AnyRecord[] = [];
  #whenIdle?: NodeJS.Immediate;

  constructor(private readonly owner: Filter) {
    super(owner, true);
  }

  override _transform(record: AnyRecord, _: string, done: TransformCallback): void {
    // Node holds a writer back only after a call that has pushed something.
    const isReaderBehind = this.readableLength >= BATCH_RECORDS;
    if (this.#waiting.push(record) >= BATCH_RECORDS || isReaderBehind) {
      this._flush(done);
      return;
    }
    this.#whenIdle ??= setImmediate(() => this._flush((error) => error && this.destroy(error)));
    done();
  }

  override _flush(done: TransformCallback): void {
    this.#stopWaiting();
    this.pass(() => this.owner.passing(this.#waiting.splice(0)), done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#stopWaiting();
    super._destroy(error, done);
  }

  #stopWaiting(): void {
    clearImmediate(this.#whenIdle);
    this.#whenIdle = undefined;
  }
}

class DumpTransform extends FilterTransform {
  constructor(private readonly owner: Filter) {
    super(owner, false);
  }

  override _transform(piece: Buffer, _: string, done: TransformCallback): void {
    this.pass(() => [this.owner.sift(piece).passed], done);
  }

  override _flush(done: TransformCallback): void {
    this.pass(() => [this.owner.sift("", true).passed], done);
  }
}

/** Takes records, and gives those that pass. Commit once the whole pipeline has succeeded; until it ends, that is refused. */
export function recordTransform(filter: Filter): Transform {
  return new RecordTransform(filter);
}

/** The same for the bytes of a dump. */
export function dumpTransform(filter: Filter): Transform {
  return new DumpTransform(filter);
}
