import assert from "node:assert/strict";
import { once } from "node:events";
import { createWriteStream, readFileSync } from "node:fs";
import { PassThrough, Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { Filter, InvalidError, MemoryStore, dumpSink, dumpTransform, recordSink, recordTransform } from "floodmark";

import { HookedStore, type Message, change, failure, newPath, piecesOf, recording } from "./support.js";

const { records, changes, dump, cleanDump } = recording("pg-interleaved");
const full = new Error("the disk is full");
const isFull = (error: unknown): boolean => error === full;

/** Takes a turn of the event loop for each record, behind a buffer that holds them all, and fails after `room`. */
function slowOutput(written: Message[], room = Infinity): Writable {
  return new Writable({
    objectMode: true,
    highWaterMark: records.length,
    write(record: Message, _, done) {
      void setImmediate().then(() => (written.length < room ? (written.push(record), done()) : done(full)));
    },
  });
}

/** The changes that a filter on the store would drop, and that are not among `written`. */
function lost(store: MemoryStore, written: Message[]): Message[] {
  const copy = new MemoryStore();
  copy.write(store.scan(Buffer.of(), Buffer.of(), Infinity));
  using filter = new Filter(copy);
  const safe = new Set([...written, ...filter.passing(records)]);
  return changes.filter((record) => !safe.has(record));
}

test("a commit ahead of the output is what these tests would notice", () => {
  const store = new MemoryStore();
  const filter = new Filter(store);
  filter.judge(records.slice(0, 5));
  filter.commit();
  assert.deepEqual(lost(store, records.slice(0, 3)), records.slice(3, 5));
});

test("a sink commits no record that a slow output has yet to write", async () => {
  const store = new HookedStore();
  const written: Message[] = [];
  const output = slowOutput(written);
  const bufferedAtCommits: number[] = [];
  store.before.write = () => bufferedAtCommits.push(output.writableLength);
  const filter = new Filter(store);
  await pipeline(Readable.from(records), recordSink(filter, output));
  assert.deepEqual(written, changes);
  assert.ok(output.writableFinished);
  assert.ok(bufferedAtCommits.length > 2 && bufferedAtCommits.length < 20, `${bufferedAtCommits.length} commits`);
  assert.deepEqual(new Set(bufferedAtCommits), new Set([0]));
  filter.rollback();
  assert.deepEqual(filter.passing(records), []);
});

test("a sink whose output fails loses nothing, and keeps its earlier commits", async () => {
  const store = new MemoryStore();
  const filter = new Filter(store);
  const written: Message[] = [];
  await assert.rejects(pipeline(Readable.from(records), recordSink(filter, slowOutput(written, 1500))), isFull);
  filter.commit();
  assert.deepEqual(lost(store, written), []);
  assert.ok(filter.passing(records).length < changes.length);
});

test("a sink that is destroyed during a write does not commit it", async () => {
  const store = new MemoryStore();
  const filter = new Filter(store);
  const gate = new PassThrough();
  const sink = recordSink(filter, () => once(gate, "written"));
  sink.write(records[0]);
  assert.throws(() => filter.commit(), failure(InvalidError, /a stream is using the filter/));
  sink.destroy();
  assert.deepEqual(filter.passing(records.slice(0, 2)), records.slice(0, 2));
  gate.emit("written");
  await setImmediate();
  assert.deepEqual(lost(store, []), []);
});

test("an output that cannot say when it has written is refused", async () => {
  const store = new MemoryStore();
  const filter = new Filter(store);
  assert.throws(() => dumpSink(filter, new PassThrough()), failure(InvalidError, /only buffers/));
  const run = (output: () => unknown): Promise<void> =>
    pipeline(Readable.from(records), recordSink(filter, output as never));
  await assert.rejects(
    run(() => true),
    failure(InvalidError, /a promise that it is written/),
  );
  await assert.rejects(run(Promise.reject.bind(Promise, undefined)), /gave no reason/);
  assert.deepEqual(lost(store, []), []);
});

test("a dump's sink writes a file, with the last record that has no line ending", async () => {
  const path = newPath();
  const filter = new Filter(new MemoryStore());
  await pipeline(Readable.from(piecesOf(dump.subarray(0, -1), 50_001)), dumpSink(filter, createWriteStream(path)));
  assert.equal(readFileSync(path, "latin1").trimEnd(), cleanDump.toString("latin1").trimEnd());
  filter.rollback();
  assert.deepEqual(filter.passing(records), []);
});

test("a file that cannot be opened fails a dump's sink", async () => {
  const store = new MemoryStore();
  const sink = dumpSink(new Filter(store), createWriteStream(`${newPath()}/below`));
  await assert.rejects(pipeline(Readable.from([dump]), sink), /ENOENT/);
  assert.deepEqual(lost(store, []), []);
});

test("a transform gives what passes, and stores it only at the caller's commit", async () => {
  const store = new MemoryStore();
  const filter = new Filter(store);
  const written: Message[] = [];
  await pipeline(Readable.from(records), recordTransform(filter), slowOutput(written));
  assert.deepEqual(written, changes);
  assert.deepEqual(lost(store, []), []);
  filter.commit();
  assert.deepEqual(lost(store, []), changes);
});

test("after a failed pipeline, a transform's verdicts cannot drop the next one's records", async () => {
  const filter = new Filter(new MemoryStore());
  // The output's buffer takes every record, so the transform has ended well when the last write fails.
  const failing = slowOutput([], changes.length - 1);
  await assert.rejects(pipeline(Readable.from(records), recordTransform(filter), failing), isFull);
  assert.throws(() => recordTransform(filter), failure(InvalidError, /not committed/));
  filter.rollback();
  assert.deepEqual(await Readable.from(records).pipe(recordTransform(filter)).toArray(), changes);
});

test("a transform passes a lone record at once, refuses a commit, and rolls back if it is destroyed", async () => {
  const filter = new Filter(new MemoryStore());
  const transform = recordTransform(filter);
  transform.write(records[0]);
  await once(transform, "readable");
  assert.throws(() => filter.commit(), failure(InvalidError, /a stream is using the filter/));
  transform.destroy();
  filter.commit();
  assert.deepEqual(filter.passing([records[0]]), [records[0]]);
});

test("a transform that nobody reads holds back even a slow writer", async () => {
  const transform = recordTransform(new Filter(new MemoryStore()));
  let taken = 0;
  while (taken < 3000 && transform.write(change(++taken))) await setImmediate();
  assert.ok(taken < 1100, `it took ${taken} records`);
});

test("a wrong record fails the pipeline", async () => {
  const filter = new Filter(new MemoryStore());
  await assert.rejects(pipeline(Readable.from([7]), recordTransform(filter), slowOutput([])), InvalidError);
  await assert.rejects(pipeline(Readable.from([7]), recordSink(filter, slowOutput([]))), InvalidError);
});

test("a dump's transform keeps the bytes", async () => {
  const pieces = await Readable.from(piecesOf(dump, 7001))
    .pipe(dumpTransform(new Filter(new MemoryStore())))
    .toArray();
  assert.ok(Buffer.concat(pieces as Buffer[]).equals(cleanDump));
});
