// Runs the installed npm package for the cross-language tests and the benchmark.
// Node looks for a package from the script's own directory, so copy this file to where floodmark is installed.

import { createReadStream, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Session } from "node:inspector/promises";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

/** @import { BrokerRecord, Filter, FilterOptions } from "floodmark" */
/** @typedef {BrokerRecord & { value: Buffer | null }} Loaded */
/** @typedef {{ source: { lsn: number }, op: string, before: unknown, after: unknown }} Envelope */

const BATCH_RECORDS = 1000;
const PIECE_BYTES = 65_521;
const WARM_UP_RECORDS = 100_000;

/** @type {(output: string | Buffer) => Promise<unknown>} */
const print = promisify(process.stdout.write.bind(process.stdout));

/** @param {string} path @returns {Promise<Loaded[]>} */
async function load(path) {
  const bytes = (/** @type {string} */ column) => (column === "-" ? null : Buffer.from(column, "base64"));
  const number = (/** @type {string} */ column) => (column === "" ? null : Number(column));
  /** A name is kept once, as a Kafka client does, and not as a slice that holds on to its line. @type {Map<string, string>} */
  const names = new Map();
  const name = (/** @type {string} */ column) => names.get(column) ?? (names.set(column, column), column);
  const records = [];
  for await (const line of createInterface({ input: createReadStream(path) })) {
    const [topic, partition, offset, timestamp, key, value, ...rest] = line.split("\t");
    /** @type {[string, Buffer | null][]} */
    const headers = [];
    for (let at = 0; at < rest.length; at += 2) headers.push([name(rest[at]), bytes(rest[at + 1])]);
    records.push({
      topic: name(topic),
      partition: number(partition),
      offset: offset === "" ? null : BigInt(offset),
      timestamp: number(timestamp),
      key: bytes(key),
      value: bytes(value),
      headers,
    });
  }
  return records;
}

/** @param {Loaded[]} records @returns {Loaded[][]} */
function batchesOf(records) {
  const length = Math.ceil(records.length / BATCH_RECORDS);
  return Array.from({ length }, (_, number) => records.slice(number * BATCH_RECORDS, (number + 1) * BATCH_RECORDS));
}

/** @param {string} state @param {string[]} settings @param {string} [schemasDirectory] @returns {Promise<Filter>} */
async function openFilter(state, settings, schemasDirectory) {
  const { Filter } = await import("floodmark");
  /** @type {FilterOptions & Record<string, unknown>} */
  const options = {};
  for (const setting of settings) {
    const [name, ...rest] = setting.split("=");
    const [option, value] = [name.replace(/-./g, (dash) => dash[1].toUpperCase()), rest.join("=")];
    options[option] = value === "true" || value === "false" ? value === "true" : value;
  }
  if (schemasDirectory !== undefined) {
    options.schemas = (id) =>
      [".avsc", ".proto"]
        .map((extension) => join(schemasDirectory, id + extension))
        .filter((path) => existsSync(path))
        .map((path) => readFileSync(path, "utf8"));
  }
  return new Filter(state, options);
}

/** Finishes the collection that loading and opening have begun, so that neither side is timed with it. */
async function settleHeap() {
  const session = new Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage");
  session.disconnect();
}

/** Times `pass`, which says how many of a batch passed. @param {Loaded[]} records @param {(batch: Loaded[]) => number} pass */
async function measure(records, pass) {
  const batches = batchesOf(records);
  await settleHeap();
  const [cpuBefore, wallBefore] = [process.cpuUsage(), performance.now()];
  const passed = batches.reduce((count, batch) => count + pass(batch), 0);
  const { user, system } = process.cpuUsage(cpuBefore);
  return `${passed} ${(user + system) / 1e6} ${(performance.now() - wallBefore) / 1e3}\n`;
}

/** @param {Loaded[]} records @param {Filter} filter */
async function measureFilter(records, filter) {
  const figures = await measure(records, (batch) => {
    const passed = filter.passing(batch);
    filter.commit();
    return passed.length;
  });
  filter.close();
  return figures;
}

/** @param {Loaded[]} records */
function measurePlain(records) {
  /** @type {Set<string>} */
  const seen = new Set();
  /** @type {(text: string) => Envelope} */
  const parse = JSON.parse;
  const isNew = (/** @type {Loaded} */ { value }) => {
    if (!value) return true;
    const { source, op, before, after } = parse(value.toString());
    const known = seen.size;
    return seen.add(JSON.stringify([source.lsn, op, before, after])).size > known;
  };
  return measure(records, (batch) => batch.filter(isNew).length);
}

/** @type {Record<string, ((...words: string[]) => Promise<void>) | undefined>} */
const commands = {
  async records(path, state, schemasDirectory, ...settings) {
    const records = await load(path);
    const middle = Math.floor(records.length / 2);
    for (const half of [records.slice(0, middle), records.slice(middle)]) {
      const filter = await openFilter(state, settings, schemasDirectory);
      for (const batch of batchesOf(half)) {
        await print(Array.from(filter.judge(batch), ({ reason }) => `${reason}\n`).join(""));
        filter.commit();
      }
      filter.close();
    }
  },

  async dump(path, state, schemasDirectory, ...settings) {
    const filter = await openFilter(state, settings, schemasDirectory);
    const dump = readFileSync(path);
    for (let start = 0; start <= dump.length; start += PIECE_BYTES) {
      await print(filter.sift(dump.subarray(start, start + PIECE_BYTES), start + PIECE_BYTES > dump.length).passed);
      filter.commit();
    }
    filter.close();
  },

  async time(path, state, ...settings) {
    const records = await load(path);
    await measureFilter(records.slice(0, WARM_UP_RECORDS), await openFilter(`${state}.warm`, settings));
    await print(await measureFilter(records, await openFilter(state, settings)));
  },

  async plain(path) {
    const records = await load(path);
    await measurePlain(records.slice(0, WARM_UP_RECORDS));
    await print(await measurePlain(records));
  },

  async open(state, ...settings) {
    const before = performance.now();
    const filter = await openFilter(state, settings);
    await print(`${(performance.now() - before) / 1e3}\n`);
    filter.close();
  },
};

const [name, ...words] = process.argv.slice(2);
const command = commands[name];
if (!command) throw new Error(`the commands are ${Object.keys(commands).join(", ")}`);
await command(...words);
