// Takes the repeats out of a dump on standard input: npm ci && npm run build && node dedup.js < DUMP

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

import { instantiate } from "./generated/floodmark.js";

/** The state, by each key in hexadecimal. To remember between runs, put a database here. @type {Map<string, Uint8Array>} */
const pairs = new Map();
const hex = (/** @type {Uint8Array} */ bytes) => Buffer.from(bytes).toString("hex");

/** The three functions of wit/store.wit. @type {typeof import("./generated/interfaces/floodmark-cdc-store.js")} */
const store = {
  get: (keys) => keys.map((key) => pairs.get(hex(key))),
  scan: (prefix, start, limit) =>
    [...pairs]
      .filter(([key]) => key.startsWith(hex(prefix)) && key >= hex(start))
      .sort(([left], [right]) => (left < right ? -1 : 1))
      .slice(0, limit)
      .map(([key, value]) => [Buffer.from(key, "hex"), value]),
  write: (batch) => batch.forEach(([key, value]) => (value ? pairs.set(hex(key), value) : pairs.delete(hex(key)))),
};

const { dedup } = instantiate(
  (file) => new WebAssembly.Module(readFileSync(new URL(`generated/${file}`, import.meta.url))),
  // @ts-expect-error jco's types put a version in the name, and its code does not.
  { "floodmark:cdc/store": store },
);
const random = () => randomBytes(8).readBigUInt64LE();
const filter = dedup.Filter.openWith(
  { stream: "default", strategy: { tag: "window" }, seed: [random(), random()], options: {} },
  // The default of 20 million suits a store on disk.
  [["history", "2000000"]],
);

/** @param {string[]} lines */
async function sift(lines) {
  await promisify(process.stdout.write.bind(process.stdout))(filter.judgeLines(lines.join("\n")).passed);
  // Only after the output: a crash in between then costs repeats, and never a change.
  filter.commit(undefined);
}

/** @type {string[]} */
const lines = [];
for await (const line of createInterface({ input: process.stdin })) {
  if (lines.push(line) === 1000) await sift(lines.splice(0));
}
await sift(lines);
