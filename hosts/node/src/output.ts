import { fdatasync, fstatSync } from "node:fs";
import { Transform, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { promisify } from "node:util";

import * as check from "./check.js";
import { InvalidError } from "./errors.js";

/** The end of the line for what passes: a function whose promise resolves once it is written, or a stream. */
export type Output<Passed> = ((passed: Passed) => PromiseLike<unknown>) | Writable;

/** An output of either kind. */
export interface Writer<Passed> {
  /** Resolves once it is safe to commit. */
  write(passed: Passed): Promise<void>;
  end(): Promise<void>;
  abort(): void;
}

export function writerOf<Passed>(
  output: Output<Passed>,
  chunksOf: (passed: Passed) => unknown[],
  onError: (error: Error) => void,
): Writer<Passed> {
  if (typeof output === "function") return functionWriter(output);
  if (!(output instanceof Writable)) return check.refuse("the output", "an async function or a Writable", output);
  if (output instanceof Transform) {
    throw new InvalidError(
      "the output is a Transform, which only buffers; give the last stream, or use floodmark's transforms",
    );
  }
  return streamWriter(output, chunksOf, onError);
}

function functionWriter<Passed>(write: (passed: Passed) => PromiseLike<unknown>): Writer<Passed> {
  return {
    async write(passed) {
      const written = write(passed);
      // Such as `(bytes) => stream.write(bytes)`, which returns while the bytes are still in a buffer.
      if (!check.isPromise(written)) check.refuse("what the output returns", "a promise that it is written", written);
      await written;
    },
    end: () => Promise.resolve(),
    abort: () => undefined,
  };
}

function streamWriter<Passed>(
  stream: Writable,
  chunksOf: (passed: Passed) => unknown[],
  onError: (error: Error) => void,
): Writer<Passed> {
  // Like `pipeline`, leave the process's own streams open.
  const staysOpen = stream === process.stdout || stream === process.stderr;
  const writeChunk = promisify((chunk: unknown, done: (error: unknown) => void) => stream.write(chunk, done));
  const ended = finished(stream, { readable: false });
  ended.catch(onError);
  return {
    async write(passed) {
      await Promise.all(chunksOf(passed).map((chunk) => writeChunk(chunk)));
      // The state is synced, so after a power cut it would be ahead of a file that was not.
      const { fd } = stream as { fd?: unknown };
      if (typeof fd === "number" && fstatSync(fd).isFile()) await promisify(fdatasync)(fd);
    },
    async end() {
      if (staysOpen) return;
      stream.end();
      await ended;
    },
    abort() {
      if (!staysOpen) stream.destroy();
    },
  };
}
