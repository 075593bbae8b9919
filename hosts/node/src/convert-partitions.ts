import type * as wit from "../generated/interfaces/floodmark-cdc-watermarks.js";
import * as check from "./check.js";
import {
  type Change,
  type Delta,
  JsonNumber,
  type KeyValue,
  type Partition,
  type Reading,
  type Watermark,
} from "./partitions.js";

function toKeyValue(value: KeyValue): wit.KeyValue {
  if (value === null) return { tag: "null" };
  if (typeof value === "boolean") return { tag: "boolean", val: value };
  if (typeof value === "string") return { tag: "text", val: check.text(value, "it") };
  // The component makes an integer of each spelling that is one.
  if (typeof value === "bigint" || value instanceof JsonNumber || isExact(value))
    return { tag: "number", val: String(value) };
  return check.refuse("it", "null, a boolean, a string, a bigint, a JsonNumber or a number within 2^53", value);
}

/** A larger number may have been rounded to another partition's key. */
function isExact(value: unknown): boolean {
  return typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}

function fromKeyValue(value: wit.KeyValue): KeyValue {
  if (value.tag === "null") return null;
  if (value.tag === "boolean" || value.tag === "text") return value.val;
  const number = Number(value.val);
  if (isExact(number) && String(number) === String(value.val)) return number;
  return value.tag === "integer" ? value.val : new JsonNumber(value.val);
}

export function toPartitions(partitions: readonly Partition[]): wit.Partition[] {
  return check.list(partitions, "partitions", (partition) => check.list(partition, "the partition", toKeyValue));
}

export function toChange(change: Change): wit.Change {
  const { sourceTs, delta } = check.object(change, "a change");
  return {
    sourceTs: check.integer(sourceTs, "sourceTs", check.S64),
    delta: delta === "all" ? { tag: "whole-view" } : { tag: "partitions", val: toPartitions(delta) },
  };
}

export function fromDelta(delta: wit.Delta): Delta {
  return delta.tag === "whole-view" ? "all" : delta.val.map((partition) => partition.map(fromKeyValue));
}

export function fromSurvivor(delta: wit.Delta | undefined): Delta | undefined {
  return delta && fromDelta(delta);
}

export function fromReading(reading: wit.Reading): Reading {
  return { ...reading, delta: fromDelta(reading.delta) };
}

export function fromWatermark(watermark: wit.Watermark | undefined): Watermark | undefined {
  return watermark && { sourceTs: watermark.sourceTs, partition: watermark.partition.map(fromKeyValue) };
}
