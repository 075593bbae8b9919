import type { Strategy } from "./options.js";
import type { Reason } from "./verdicts.js";

export interface Counters {
  /** Each reason that has been given, and how often. */
  byReason: Partial<Record<Reason, number>>;
  /** Runs of repeats. One restart of a connector counts once in each partition that it touches. */
  replays: number;
  /** Rewind alarms, counted in the same way. */
  rewinds: number;
}

/** The counters are since the state began, with what is not yet committed. */
export interface Stats extends Counters {
  /** The number of changes in the window. */
  remembered: number;
  window: number;
}

/** Something that an operator should hear of. */
export interface Notice {
  /** Such as "rewind" or "unknown-connector". */
  kind: string;
  subject: string;
  /** One sentence for a log. */
  message: string;
}

/** Where one partition stood at the last commit. */
export interface PartitionStatus extends Stats {
  topic: string;
  partition?: number;
  /** That of the last record judged. Resume after it. */
  lastOffset?: bigint;
  strategy: Strategy;
  /** The logs that its changes came from. */
  sources: string[];
}

/** How far back one partition's proof reached at the last commit. */
export interface PartitionReach {
  topic: string;
  partition?: number;
  /** Its changes in the window and in the history. */
  changes: number;
  /** A source time from which on every change is among those, if the changes have times. */
  sinceMs?: bigint;
  /** Under `full`, further changes are kept by name, and are not counted. */
  hasArchive: boolean;
}
