// Turns options into the component's settings. The component judges their values.

import type * as wit from "../generated/interfaces/floodmark-cdc-dedup.js";
import * as check from "./check.js";
import { DEFAULT_MEMORY_LIMIT_BYTES, randomSeed } from "./instance.js";
import type { FilterOptions, Strategy, TrackerOptions } from "./options.js";

type Spell = (value: unknown, what: string) => string;
export type Named = [name: string, value: string][];

const DEFAULT_WINDOW = 1_000_000;
const MEMORY_BYTES_PER_CHANGE = 200;

const count: Spell = (value, what) => String(check.integer(value, what, check.U64));
const flag: Spell = (value, what) => String(check.flag(value, what));
const places: Spell = (value, what) =>
  Array.isArray(value) ? JSON.stringify(check.texts(value, what)) : check.text(value, what);

const COMPONENT = ["schemas", "memoryLimitBytes"];
const FLAGS = ["keysNotUnique", "truncatesByPartition", "brokerReplays", "gapsHideRecords"] as const;
const FILTER_NAMED = {
  partitions: count,
  history: count,
  sink: check.text,
  scratch: flag,
  rereadDepth: count,
  ignore: places,
  position: places,
  eventId: check.text,
  preset: check.text,
};
const TRACKER_NAMED = { timeZone: check.text, keysNotUnique: flag, gather: flag, forgetAfter: count };

export function filterSettings(options: FilterOptions): [wit.Settings, Named] {
  check.knownOptions(options, ["stream", "strategy", "window", ...FLAGS, ...Object.keys(FILTER_NAMED), ...COMPONENT]);
  const { stream = "default", strategy = "window", window } = options;
  const settings = {
    stream: check.text(stream, "stream"),
    strategy: toStrategy(strategy),
    window: window === undefined ? undefined : Number(check.integer(window, "window", check.U32)),
    seed: randomSeed(),
    options: Object.fromEntries(FLAGS.map((name) => [name, check.flag(options[name] ?? false, name)])),
  };
  return [settings, named(options, FILTER_NAMED)];
}

export function filterMemoryLimitBytes({ window = DEFAULT_WINDOW }: wit.Settings): number {
  return DEFAULT_MEMORY_LIMIT_BYTES + window * MEMORY_BYTES_PER_CHANGE;
}

export function trackerSettings(options: TrackerOptions): Named {
  check.knownOptions(options, [...Object.keys(TRACKER_NAMED), ...COMPONENT]);
  return named(options, TRACKER_NAMED);
}

function named(options: object, table: Record<string, Spell>): Named {
  return Object.entries(table).flatMap(([option, spell]): Named => {
    const value = (options as Record<string, unknown>)[option];
    const name = option.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    return value === undefined ? [] : [[name, spell(value, option)]];
  });
}

function toStrategy(strategy: Strategy): wit.Strategy {
  if (typeof strategy === "string") {
    const isKnown = ["window", "ordered", "full", "none"].includes(strategy);
    return isKnown
      ? { tag: strategy }
      : check.refuse("strategy", '"window", "ordered", "full", "none" or a range', strategy);
  }
  check.knownOptions(check.object(strategy, "strategy"), ["startMs", "endMs", "padStartMs"]);
  const time = (name: keyof typeof strategy): bigint => check.integer(strategy[name], `strategy.${name}`, check.S64);
  const padStartMs = strategy.padStartMs === undefined ? undefined : time("padStartMs");
  return { tag: "full-in-range", val: { startMs: time("startMs"), endMs: time("endMs"), padStartMs } };
}
