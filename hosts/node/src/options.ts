import type { Integer } from "./check.js";

/**
 * Returns the Avro schema or `.proto` file with this id, after any that it refers to, or no text if there is none.
 * `subject` is `TOPIC-value` or `TOPIC-key`, if the record has a topic.
 */
export type Schemas = (id: string, subject: string | undefined) => readonly string[];

/** The strategy `full` inside a range of the broker's timestamps, both ends included, and `ordered` outside it. */
export interface FullInRange {
  startMs: Integer;
  endMs: Integer;
  /** Changes are remembered from here on. The default is an hour before the start. */
  padStartMs?: Integer;
}

/** What a filter drops. `ordered` LOSES CHANGES that come out of order. */
export type Strategy = "window" | "ordered" | "full" | "none" | FullInRange;

export interface ComponentOptions {
  /** Without it, Avro and Protobuf records are not read. */
  schemas?: Schemas;
  /** Caps the component's memory. The default is 1 GiB, plus 200 bytes for each change of a filter's window. */
  memoryLimitBytes?: number;
}

export interface FilterOptions extends ComponentOptions {
  /** Keeps this filter's state apart from others in the same store. The default is "default". */
  stream?: string;
  /** The default is "window". */
  strategy?: Strategy;
  /** How many changes are held in memory, over all partitions. The default is 1,000,000. */
  window?: number;
  /** Even a MongoDB key may name several documents. */
  keysNotUnique?: boolean;
  /** No drop rests on another partition's state, so partitions can move between filters. */
  truncatesByPartition?: boolean;
  /** You cannot commit after your output: a record met again at its own offset gets its earlier verdict. */
  brokerReplays?: boolean;
  /** A gap in the offsets may hide records that another filter passed. */
  gapsHideRecords?: boolean;
  /** How many partitions each topic has, unless `setPartitionCount` says otherwise. */
  partitions?: number;
  /** How many changes the store keeps behind the window. */
  history?: number;
  /** "append" also drops what would pass as `in-doubt`. */
  sink?: "keyed" | "append";
  /** The state will not be opened again, so a commit stores only the history. */
  scratch?: boolean;
  /** How many offsets back a record is known when it comes again at its own offset. */
  rereadDepth?: number;
  /** Places that differ in a copy: JSON pointers into the value, or `header:NAME`. */
  ignore?: string | readonly string[];
  /** The one or two places that hold the position, in a stream that is not Debezium's. */
  position?: string | readonly string[];
  /** The place that holds the event id, in such a stream. */
  eventId?: string;
  /** The name of a tool, in place of `position` and `eventId`. */
  preset?: string;
}

export interface TrackerOptions extends ComponentOptions {
  /** The zone of buckets such as `day(c)`: `Europe/Berlin` or `+05:30`. The default is UTC. */
  timeZone?: string;
  /** Remember no row. */
  keysNotUnique?: boolean;
  /** Gather what is left to recompute, for `due`. */
  gather?: boolean;
  /** Each commit forgets the watermarks that lie more than so much behind the newest change. */
  forgetAfter?: Integer;
}
