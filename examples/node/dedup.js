// Takes the repeats out of a dump, and remembers them between runs: node dedup.js STATE < DUMP
// First install the package beside this file: npm install --no-save PATH/floodmark-0.1.0.tgz

import { pipeline } from "node:stream/promises";

import { Filter, dumpSink } from "floodmark";

if (process.argv.length !== 3) {
  console.error("usage: node dedup.js STATE < DUMP");
  process.exit(2);
}

const filter = new Filter(process.argv[2]);
await pipeline(process.stdin, dumpSink(filter, process.stdout));
filter.close();
