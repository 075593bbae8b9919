import assert from "node:assert/strict";
import { test } from "node:test";

import { type AnyRecord, Filter, InvalidError, MemoryStore } from "floodmark";

import { change, failure, recording } from "./support.js";

const open = (): Filter => new Filter(new MemoryStore(), { partitions: 1 });

test("each form of bytes is the same value", () => {
  const text = change(1, { note: "café ☕" });
  const inside = Buffer.from(`..${text}..`).subarray(2, -2);
  const forms: AnyRecord[] = [text, inside, new Uint8Array(inside), new Uint8Array(inside).buffer];
  for (const form of [...forms, ...forms.map((value) => ({ value }) as AnyRecord)]) {
    assert.deepEqual(
      Array.from(open().judge([Buffer.from(text), change(2), form]), ({ reason }) => reason),
      ["new", "new", "repeat"],
    );
  }
});

test("kafkajs's messages are records, with their batch as the origin", () => {
  const { records, changes } = recording("pg-flat-headers");
  const filter = open();
  const ofPartition = ({ topic, partition }: (typeof records)[number]): boolean =>
    topic === records[0].topic && partition === 0;
  const messages = records.filter(ofPartition).map(({ key, value, offset, headers }) => ({
    key: key?.toString(),
    value,
    offset: String(offset),
    timestamp: "1798172803026",
    attributes: 0,
    headers: {
      none: undefined,
      ...Object.fromEntries(headers.map(([name, value], at) => [name, at % 2 ? [value] : value?.toString()])),
    },
  }));
  const passed = filter.passing(messages, { topic: records[0].topic, partition: 0 });
  assert.ok(passed.length < messages.length);
  assert.deepEqual(
    passed.map(({ offset }) => Number(offset)),
    changes.filter(ofPartition).map(({ offset }) => offset),
  );
  filter.commit();
  assert.deepEqual(
    filter.status().map(({ topic, partition }) => [topic, partition]),
    [[records[0].topic, 0]],
  );
});

test("a decimal offset keeps all its 64 bits", () => {
  const filter = open();
  filter.judge([
    { value: change(1), offset: "9223372036854775807", timestamp: new Date(), headers: new Map([["a", "b"]]) },
  ]);
  filter.commit();
  assert.equal(filter.status()[0].lastOffset, 2n ** 63n - 1n);
});

test("only a missing or empty value is a tombstone", () => {
  for (const tombstone of [null, "", { key: "k" }, { key: "k", value: null, size: 0 }]) {
    assert.equal(open().judge([tombstone]).reason(0), "lone-tombstone");
  }
});

test("a wrong record is refused by its place, and nothing of its batch is judged", () => {
  const value = change(2);
  const wrong: unknown[] = [
    ...[
      undefined,
      7,
      true,
      [1, 2],
      new Date(),
      new Map(),
      new Uint16Array(2),
      Promise.resolve(),
      JSON.parse(value) as unknown,
    ],
    { topic: "t", partition: 0, message: { value } },
    { key: "k", payload: value },
    ...[7, false, {}, [1], new DataView(new ArrayBuffer(2)), "\ud800"].flatMap((bad) => [
      { value: bad },
      { value, key: bad },
      { value, headers: [["name", bad]] },
    ]),
    ...[1.5, NaN, 2 ** 53, 2n ** 63n, -(2n ** 63n), "", "0x10", "1e3", " 1", true].map((offset) => ({ value, offset })),
    ...[-1, 2 ** 32 - 1, 2 ** 32].map((partition) => ({ value, partition })),
    ...["ab", ["ab"], [{ name: "value" }], new Date(), { name: 7 }].map((headers) => ({ value, headers })),
    { value, topic: 7 },
    { value, timestamp: new Date(NaN) },
  ];
  const filter = open();
  for (const record of wrong)
    assert.throws(() => filter.judge([change(1), record as never]), failure(InvalidError, /^records\[1\]: /));
  assert.deepEqual(filter.stats().byReason, {});
});

test("a wrong batch, piece or bookmark is refused", () => {
  const filter = open();
  for (const call of [
    () => filter.judge(change(1) as never),
    () => filter.sift([1] as never),
    () => filter.sift("", "no" as never),
    () => filter.commit(7 as never),
  ]) {
    assert.throws(call, InvalidError);
  }
});
