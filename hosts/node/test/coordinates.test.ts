import assert from "node:assert/strict";
import { test } from "node:test";

import { Coordinate, InvalidError } from "floodmark";

import { parseExactly, vectors } from "./vectors.js";

interface Fields {
  text: string;
  version: 1 | 2 | 3;
  topic: string;
  partition: number;
  store: string;
  offset: number | bigint | null;
  position_type: number;
  position_hex: string;
  position_factory: string | null;
  sequence_id: number | bigint | null;
  display: string;
}

interface Comparison {
  a: string;
  b: string;
  result: number | string;
  equal: boolean;
}

function coordinateOf(fields: Fields): Coordinate {
  const symbolic = new Map<number, "earliest" | "latest">([
    [-2, "earliest"],
    [-1, "latest"],
  ]).get(fields.position_type);
  const position = fields.offset ??
    symbolic ?? { typeId: fields.position_type, bytes: Buffer.from(fields.position_hex, "hex") };
  const options = { sequenceId: fields.sequence_id ?? undefined, factory: fields.position_factory ?? undefined };
  return new Coordinate(fields.topic, fields.partition, position, options);
}

test("Venice's texts decode and encode as in Venice", () => {
  for (const fields of vectors<Fields>("coordinates.jsonl")) {
    const coordinate = coordinateOf(fields);
    assert.deepEqual(Coordinate.decode(fields.text), { coordinate, version: fields.version, warning: undefined });
    assert.deepEqual(
      [coordinate.encode(fields.version), String(coordinate), coordinate.storeName],
      [fields.text, fields.display, fields.store],
    );
    const json = Coordinate.textToJson(fields.text);
    assert.deepEqual(parseExactly(json), fields);
    assert.equal(Coordinate.jsonToText(json), fields.text);
  }
});

test("unusual texts decode, with a plug-in's position too", () => {
  for (const fields of vectors<Fields>("coordinates-unusual.jsonl")) {
    assert.deepEqual(Coordinate.decode(fields.text).coordinate, coordinateOf(fields));
  }
});

test("coordinates compare as in Venice, and equal ones share a hash", () => {
  for (const { a, b, result, equal } of vectors<Comparison>("comparisons.jsonl")) {
    const [left, right] = [a, b].map((text) => Coordinate.decode(text).coordinate);
    if (typeof result === "number") assert.equal(left.compare(right), result);
    else assert.throws(() => left.compare(right), InvalidError);
    assert.deepEqual([left.equals(right), left.hash() === right.hash()], [equal, equal]);
  }
});

test("a coordinate is its text in JSON", () => {
  const coordinate = new Coordinate("orders_v1", 3, "42", { sequenceId: 7 });
  const { topic, partition, position, sequenceId } = Coordinate.decode(
    JSON.parse(JSON.stringify(coordinate)) as string,
  ).coordinate;
  assert.deepEqual([topic, partition, position, sequenceId], ["orders_v1", 3, 42n, 7n]);
});

test("wrong parts are refused, and never wrapped", () => {
  const sound = new Coordinate("t", 0, 1);
  for (const call of [
    () => new Coordinate("t", 2 ** 32, 1),
    () => new Coordinate("t", 0, 2n ** 64n),
    () => new Coordinate("t", 0, -2),
    () => new Coordinate("t", 0, null as never),
    () => sound.encode(259 as never),
    () => sound.compare({} as never),
    () => Coordinate.decode("no coordinate"),
  ]) {
    assert.throws(call, InvalidError);
  }
});
