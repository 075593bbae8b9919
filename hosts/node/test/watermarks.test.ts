import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";

import { type Delta, InvalidError, JsonNumber, MemoryStore, StoreError, Tracker, View } from "floodmark";

import { HookedStore, avroSchemas, change, dataPath, failure, newPath, recording, throwing } from "./support.js";
import { vectors } from "./vectors.js";

interface Call {
  source_ts: number | bigint;
  partitions: Delta;
}

const names = readdirSync(dataPath("vectors/watermarks")).flatMap(
  (file) => /^(.*)\.in\.jsonl$/.exec(file)?.slice(1) ?? [],
);

test("a view and a tracker answer as the original does", () => {
  assert.ok(names.includes("key-shapes"));
  for (const name of names) {
    const changes = vectors<Call>(`watermarks/${name}.in.jsonl`).map((call) => ({
      sourceTs: call.source_ts,
      delta: call.partitions,
    }));
    const answers = vectors<Call | null>(`watermarks/${name}.out.jsonl`).map((answer) => answer?.partitions);
    const [oldest] = vectors<number | bigint | null>(`watermarks/${name}.oldest`);
    const store = new MemoryStore();
    const [atOnce, inPhases, tracker] = [
      new View(store, "a"),
      new View(store, "b"),
      new Tracker(store, "c", ["region"]),
    ];
    assert.deepEqual(
      changes.map(({ sourceTs, delta }) => atOnce.suppress(sourceTs, delta)),
      answers,
      name,
    );
    assert.deepEqual(inPhases.judge(changes), answers, name);
    assert.deepEqual(tracker.judgeChanges(changes), answers, name);
    assert.deepEqual([inPhases.oldest(), tracker.oldest()], [undefined, undefined]);
    inPhases.commit(changes);
    tracker.commit();
    for (const view of [atOnce, inPhases, tracker])
      assert.equal(view.oldest()?.sourceTs, oldest === null ? undefined : BigInt(oldest), name);
  }
});

test("keys keep their type and spelling", () => {
  const view = new View(new MemoryStore(), "totals");
  const partitions = [1, "1", 1.5, new JsonNumber("1.0"), new JsonNumber("1.50"), 2n ** 60n, true, null].map(
    (value) => [value],
  );
  partitions.forEach((partition, place) => assert.deepEqual(view.suppress(100 - place, [partition]), [partition]));
  assert.equal(view.suppress(0, [[1n], [new JsonNumber("1.5")]]), undefined);
  for (const wrong of [undefined, NaN, 2 ** 53, new Date(), Buffer.of(1), new JsonNumber("one")]) {
    assert.throws(() => view.suppress(0, [[wrong as never]]), InvalidError);
  }
  assert.throws(
    () => view.suppress(0, ["eu"] as never),
    failure(InvalidError, /partitions\[0\]: the partition must be an array/),
  );
});

test("a view outlasts its process's handle, and can be listed and forgotten", () => {
  const path = newPath();
  const first = new View(path, "totals");
  first.commit(["eu", "us", "ap"].map((region, place) => ({ sourceTs: place + 1, delta: [[region]] })));
  first.close();
  assert.deepEqual(View.list(path), [{ name: "totals", partitions: 3, oldest: { sourceTs: 1n, partition: ["eu"] } }]);
  using view = new View(path, "totals");
  assert.deepEqual([view.forget([["eu"], ["mars"]]), view.forgetOlder(3), view.oldest()?.partition], [1, 1, ["ap"]]);
  view.forgetView();
  assert.equal(view.oldest(), undefined);
});

test("a view and a tracker read Avro records", () => {
  const { records } = recording("avro/pg-avro");
  const options = { schemas: avroSchemas };
  for (const readings of [
    new View(new MemoryStore(), "totals", options).read(["region"], records),
    new Tracker(new MemoryStore(), "totals", ["region"], options).judge(records),
  ]) {
    assert.equal(readings.length, records.length);
    assert.deepEqual(readings[0].delta, [["apac"]]);
  }
});

test("a tracker gathers what is due, rolls back, and is its view's only writer", () => {
  const store = new HookedStore();
  const tracker = new Tracker(store, "totals", ["region", "day(at:ms)"], { gather: true, timeZone: "-01:00" });
  const row = (lsn: number, region: string) => ({
    key: `{"id":${lsn}}`,
    value: change(lsn, { id: lsn, region, at: 0 }),
  });
  assert.throws(() => new View(store, "totals"), failure(StoreError, /"totals" is already open/));
  tracker.judge([row(20, "eu"), row(21, "eu")]);
  assert.deepEqual([tracker.due(), tracker.isFull()], [[["eu", "1969-12-31"]], false]);
  tracker.commit();
  tracker.judge([row(30, "us")]);
  tracker.rollback();
  assert.deepEqual(
    tracker.judge([row(10, "eu"), row(11, "us")]).map(({ delta }) => delta.length),
    [0, 1],
  );
  const broken = new Error("full");
  store.before.write = throwing(broken);
  assert.throws(
    () => tracker.commit(),
    (error) => error === broken,
  );
});
