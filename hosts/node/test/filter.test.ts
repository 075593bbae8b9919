import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import {
  ClosedError,
  ConflictError,
  Filter,
  InvalidError,
  MemoryStore,
  REASONS,
  StoreError,
  TrapError,
} from "floodmark";

import { avroSchemas, change, failure, newPath, piecesOf, recording, throwing } from "./support.js";

const interleaved = recording("pg-interleaved");
const avro = recording("avro/pg-avro");
const [one, two, three] = [1, 2, 3].map((lsn) => ({
  topic: "orders",
  partition: 0,
  offset: lsn,
  key: `${lsn}`,
  value: change(lsn),
}));

test("exactly the changes of a recording pass, across a restart", () => {
  const path = newPath();
  const passed = [interleaved.records.slice(0, 2000), interleaved.records.slice(2000)].flatMap((half) => {
    using filter = new Filter(path);
    const passing = filter.passing(half);
    filter.commit();
    return passing;
  });
  assert.deepEqual(passed, interleaved.changes);
});

test("a batch or a dump that is larger than the memory limit is judged whole", () => {
  const records = Array.from({ length: 80 }, (_, at) => change(1 + (at % 70), { text: "x".repeat(1 << 20) }));
  const open = (): Filter => new Filter(new MemoryStore(), { window: 100, memoryLimitBytes: 64 << 20, partitions: 1 });
  assert.equal(open().passing(records).length, 70);
  assert.equal(
    open()
      .sift(records.join("\n"), true)
      .reasons.filter((reason) => reason === "new").length,
    70,
  );
});

test("a verdict on a repeat names its original", () => {
  const records = [one, two, one, two].map((record, at) => ({ ...record, offset: 2n ** 60n + BigInt(at) }));
  const verdicts = new Filter(new MemoryStore()).judge(records);
  assert.deepEqual([...verdicts].slice(1), [
    { passes: true, reason: "new", original: undefined },
    { passes: false, reason: "repeat", original: { partition: 0, offset: 2n ** 60n } },
    { passes: false, reason: "repeat", original: { partition: 0, offset: 2n ** 60n + 1n } },
  ]);
  assert.throws(() => verdicts.passes(4), InvalidError);
});

test("the reasons are the WIT's, in its order", () => {
  const wit = readFileSync(new URL("../../../wit/dedup.wit", import.meta.url), "utf8");
  assert.deepEqual(REASONS, /enum reason \{(.*?)\}/s.exec(wit)?.[1].match(/(?<=^ +)[a-z-]+(?=,$)/gm));
});

test("rollback and close forget what was not committed", () => {
  const store = new MemoryStore();
  const filter = new Filter(store);
  filter.judge([one]);
  filter.commit("line 1 ☕");
  filter.judge([two]);
  filter.rollback();
  assert.deepEqual(filter.passing([one, two]), [two]);
  filter.close();
  const reopened = new Filter(store);
  assert.deepEqual(reopened.passing([one, two]), [two]);
  assert.equal(reopened.bookmark()?.toString(), "line 1 ☕");
});

test("a dump may be cut anywhere, and keeps bytes that are not UTF-8", () => {
  const filter = new Filter(new MemoryStore());
  const tail = Buffer.of(0xff, 0xfe, 0x41, 0x0a);
  const parts = [
    ...piecesOf(Buffer.concat([interleaved.dump, tail]), 4099).map((piece) => filter.sift(piece)),
    filter.sift("", true),
  ];
  assert.ok(Buffer.concat(parts.map((part) => part.passed)).equals(Buffer.concat([interleaved.cleanDump, tail])));
  assert.deepEqual(parts.flatMap((part) => part.reasons).slice(interleaved.records.length), ["unreadable"]);
});

test("schemas are asked for once each, in batches and in dumps", () => {
  const asked: string[] = [];
  const schemas = (id: string, subject?: string): string[] => (asked.push(`${id} ${subject}`), avroSchemas(id));
  assert.deepEqual(new Filter(new MemoryStore(), { schemas }).passing(avro.records), avro.changes);
  assert.equal(new Set(asked).size, asked.length);
  assert.ok(asked.includes("2 pg_avro.public.customers-value"));
  assert.ok(new Filter(new MemoryStore(), { schemas }).sift(avro.dump, true).passed.equals(avro.cleanDump));
});

test("a schema that cannot be had rolls the filter back", () => {
  const down = new Error("the registry is down");
  const cases: [() => string[], (error: unknown) => boolean][] = [
    [throwing(down), (error) => error === down],
    [() => ["{ no schema"], (error) => error instanceof InvalidError],
    [() => Promise.reject(down) as never, failure(InvalidError, /must be synchronous/)],
    [() => undefined as never, failure(InvalidError, /must be an array/)],
  ];
  for (const [schemas, expected] of cases) {
    const filter = new Filter(new MemoryStore(), { schemas });
    assert.throws(() => filter.judge([one, avro.records[0]]), expected);
    assert.deepEqual(filter.passing([one]), [one]);
  }
  assert.equal(
    new Filter(new MemoryStore(), { schemas: () => [] }).judge([avro.records[0]]).reason(0),
    "unknown-schema",
  );
});

test("options reach the component", () => {
  const reasons = (options: object, records: object[]): string[] =>
    Array.from(new Filter(new MemoryStore(), options).judge(records), ({ reason }) => reason);
  assert.deepEqual(reasons({ strategy: "ordered" }, [one, three, two]), ["new", "new", "below-mark"]);
  assert.deepEqual(reasons({ strategy: "none" }, [one]), ["not-filtered"]);
  assert.deepEqual(reasons({ brokerReplays: true }, [one, two, one]), ["new", "new", "broker-replay"]);
  const seen = [1, 2].map((at) => ({ key: "1", value: change(1, { id: 1, "seen,at": at }) }));
  const replayed = [seen[0], { key: "2", value: change(2) }, seen[1]];
  assert.notEqual(reasons({}, replayed)[2], "repeat");
  assert.equal(reasons({ ignore: ["/after/seen,at"] }, replayed)[2], "repeat");
  const events = ["a", "b", "a"].map((id) => ({ key: "1", value: JSON.stringify({ id }) }));
  assert.deepEqual(reasons({ eventId: "/id" }, events), ["new", "new", "repeat"]);
});

test("wrong options are refused by name", () => {
  const cases: [object, RegExp][] = [
    [{ windw: 5 }, /windw is no option/],
    [{ window: 2 ** 32 + 5 }, /window must be from 0 to 4294967295/],
    [{ window: 0 }, /window/],
    [{ strategy: "newest" }, /strategy must be/],
    [{ strategy: { startMs: 2, endMs: 1 } }, /start/],
    [{ brokerReplays: "false" }, /brokerReplays must be true or false/],
    [{ sink: "drain" }, /sink/],
    [{ memoryLimitBytes: 1 }, /memoryLimitBytes must be at least/],
  ];
  for (const [options, message] of cases)
    assert.throws(() => new Filter(new MemoryStore(), options), failure(InvalidError, message));
  assert.throws(() => new Filter(undefined as never), failure(InvalidError, /the state must be a path/));
});

test("another strategy is a conflict, and leaves the state free to open", () => {
  const path = newPath();
  const filter = new Filter(path);
  filter.judge([one]);
  filter.commit();
  filter.close();
  assert.throws(() => new Filter(path, { strategy: "ordered" }), ConflictError);
  assert.deepEqual(new Filter(path).passing([one]), []);
});

test("stats, status and reach report on a stream, and reset forgets a topic", () => {
  const store = new MemoryStore();
  const strategy = { startMs: 5n, endMs: 9n, padStartMs: 1n };
  const filter = new Filter(store, { stream: "clean", window: 50, strategy });
  filter.judge([one, two, one].map((record, offset) => ({ ...record, offset })));
  filter.commit();
  assert.deepEqual(filter.stats(), {
    remembered: 2,
    window: 50,
    byReason: { new: 2, repeat: 1 },
    replays: 1,
    rewinds: 0,
  });
  assert.deepEqual(
    filter.status().map((status) => [status.topic, status.lastOffset, status.strategy]),
    [["orders", 2n, strategy]],
  );
  assert.deepEqual(
    filter.reach().map((reach) => reach.changes),
    [2],
  );
  assert.throws(() => Filter.reset(store, "orders", "clean"), failure(StoreError, /"clean" is already open/));
  filter.close();
  assert.deepEqual(
    [1, 2].map(() => Filter.reset(store, "orders", "clean")),
    [true, false],
  );
});

test("a notice comes once", () => {
  const filter = new Filter(new MemoryStore());
  filter.judge([change(1).replace("postgresql", "abacus")]);
  assert.deepEqual(
    filter.takeNotices().map(({ kind }) => kind),
    ["unknown-connector"],
  );
  assert.deepEqual(filter.takeNotices(), []);
});

test("a partition count proves the repeats of rows without a key", () => {
  const filter = new Filter(new MemoryStore());
  filter.setPartitionCount("orders", 1);
  assert.deepEqual(
    filter.passing(
      [1, 2, 1, 2].map((lsn) => change(lsn)),
      { topic: "orders", partition: 0 },
    ),
    [change(1), change(2)],
  );
  assert.throws(() => filter.setPartitionCount("orders", 2 ** 32 + 1), InvalidError);
});

test("decoded changes are judged by position and content", () => {
  const decoded = (address: number, content: string) =>
    ({ record: { key: "k" }, source: "log", position: { address }, operation: "write", content }) as const;
  const filter = new Filter(new MemoryStore());
  const verdicts = filter.judgeDecoded([decoded(1, "a"), decoded(2, "b"), decoded(1, "a"), decoded(2, "c")]);
  assert.deepEqual(
    verdicts.map(({ passes }) => passes),
    [true, true, false, true],
  );
  assert.throws(
    () => filter.judgeDecoded([decoded(-1, "a")]),
    failure(InvalidError, /changes\[0\]: the position's address/),
  );
});

test("a closed filter refuses each call but close", () => {
  const filter = new Filter(new MemoryStore());
  filter.close();
  filter.close();
  for (const call of [
    () => filter.judge([one]),
    () => filter.sift(""),
    () => filter.commit(),
    () => filter.rollback(),
    () => filter.stats(),
  ]) {
    assert.throws(call, ClosedError);
  }
});

test("running out of memory is an error, and the state keeps its last commit", () => {
  const path = newPath();
  const filter = new Filter(path, { window: 100, memoryLimitBytes: 16 << 20 });
  filter.judge([one]);
  filter.commit();
  assert.throws(() => filter.judge([two, Buffer.alloc(17 << 20)]), failure(TrapError, /memoryLimitBytes of 16777216/));
  for (const call of [() => filter.judge([two]), () => filter.commit(), () => filter.stats()])
    assert.throws(call, TrapError);
  filter.close();
  assert.deepEqual(new Filter(path).passing([one, two]), [two]);
});
