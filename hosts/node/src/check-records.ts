import { types } from "node:util";

import type { DecodedChange as WitChange } from "../generated/interfaces/floodmark-cdc-dedup.js";
import type { Header, BrokerRecord as WitRecord } from "../generated/interfaces/floodmark-cdc-types.js";
import * as check from "./check.js";
import { InvalidError } from "./errors.js";
import type { AnyRecord, BrokerRecord, DecodedChange, Headers, Origin } from "./records.js";

// A packed batch uses the one number that each of these leaves out for "none".
const PARTITIONS: check.Range = [0n, check.U32[1] - 1n];
const OFFSETS_AND_TIMES: check.Range = [check.S64[0] + 1n, check.S64[1]];

const FIELDS = ["key", "topic", "partition", "offset", "timestamp", "headers"];
const OPERATIONS = ["write", "delete", "truncate"];
const NO_HEADERS: Header[] = [];

/** Checks each record, and returns what `use` makes of it. */
export function checkRecords<T>(
  records: readonly AnyRecord[],
  origin: Origin = {},
  use: (record: WitRecord) => T,
): T[] {
  const { topic, partition } = check.object(origin, "the origin");
  const defaults = { topic, partition };
  return check.list(records, "records", (record) => use(checkRecord(record, defaults)));
}

export function checkDecoded(change: DecodedChange): WitChange {
  const { record = {}, source, position, operation, content } = check.object(change, "a change");
  const { commit = 0, address, tie = 0 } = check.object(position, "the position");
  return {
    record: checkRecord(record, {}),
    source: check.text(source, "the source"),
    position: {
      commit: check.integer(commit, "the position's commit", check.U64),
      address: check.integer(address, "the position's address", check.U64),
      tie: check.integer(tie, "the position's tie", check.U64),
    },
    operation: OPERATIONS.includes(operation)
      ? operation
      : check.refuse("the operation", OPERATIONS.join(" or "), operation),
    content: check.bytes(content, "the content"),
  };
}

function checkRecord(given: AnyRecord, origin: Origin): WitRecord {
  const record = asRecord(given);
  const { key, value, offset, headers } = record;
  const topic = record.topic ?? origin.topic;
  const partition = record.partition ?? origin.partition;
  const timestamp = record.timestamp instanceof Date ? record.timestamp.getTime() : record.timestamp;
  return {
    topic: topic == null ? "" : check.text(topic, "the topic"),
    partition: partition == null ? undefined : Number(check.integer(partition, "the partition", PARTITIONS)),
    offset: offset == null ? undefined : check.integer(offset, "the offset", OFFSETS_AND_TIMES),
    timestampMs: timestamp == null ? undefined : check.integer(timestamp, "the timestamp", OFFSETS_AND_TIMES),
    key: key == null ? undefined : check.bytes(key, "the key"),
    value: value == null ? undefined : check.bytes(value, "the value"),
    headers: headers == null ? NO_HEADERS : checkHeaders(headers),
  };
}

function asRecord(given: unknown): BrokerRecord {
  if (given === null || typeof given === "string" || given instanceof Uint8Array) return { value: given };
  if (typeof given === "object" && "value" in given) return given as BrokerRecord;
  if (types.isUint8Array(given) || types.isArrayBuffer(given)) return { value: given };
  // Any object lacks a value, so one that may be something else, such as a parsed change, is no tombstone.
  if (!isPlain(given)) return check.refuse("a record", "bytes, a string, or an object with a value", given);
  const stranger = Object.keys(given).find((name) => !FIELDS.includes(name));
  if (stranger === undefined) return given;
  throw new InvalidError(`it has ${JSON.stringify(stranger)} and no "value"; a tombstone has value: null`);
}

function isPlain(value: unknown): value is object {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function checkHeaders(headers: Headers): Header[] {
  const checked: Header[] = [];
  const add = (name: unknown, value: unknown): void => {
    checked.push({
      name: check.text(name, "a header's name"),
      value: value == null ? undefined : check.bytes(value, "a header's value"),
    });
  };
  if (Symbol.iterator in check.object(headers, "the headers")) {
    for (const pair of headers as Iterable<unknown>) {
      if (!Array.isArray(pair) || pair.length !== 2) check.refuse("a header", "a name and a value in an array", pair);
      add(pair[0], pair[1]);
    }
  } else if (isPlain(headers)) {
    for (const name of Object.keys(headers)) {
      const values = (headers as Record<string, unknown>)[name];
      if (Array.isArray(values)) values.forEach((value) => add(name, value));
      else add(name, values);
    }
  } else {
    check.refuse("the headers", "an object, a Map or an array of pairs", headers);
  }
  return checked;
}
