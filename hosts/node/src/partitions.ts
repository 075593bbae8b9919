import * as check from "./check.js";

/** A number that goes by its spelling, where JavaScript's cannot: `1.0`, `1.00` and `1` are three keys. */
export class JsonNumber {
  readonly spelling: string;

  constructor(spelling: string) {
    this.spelling = check.text(spelling, "the spelling");
  }

  toString(): string {
    return this.spelling;
  }
}

/** One value of a partition's key. An integer comes back as a number if it is safe, and else as a bigint. */
export type KeyValue = null | boolean | number | bigint | string | JsonNumber;

/** The values of the columns that a view is partitioned by. */
export type Partition = readonly KeyValue[];

/** The part of a view that a change touches. */
export type Delta = "all" | readonly Partition[];

/** A change, as a view sees it. */
export interface Change {
  /** When it committed in the source, in any unit that the view keeps to. */
  readonly sourceTs: check.Integer;
  readonly delta: Delta;
}

/** What a Debezium record means for a view. */
export interface Reading {
  /** Its commit time, in milliseconds since 1970 UTC, if it gives one. */
  sourceTs?: bigint;
  delta: Delta;
  /** Why it touches the whole view, or has no time. */
  reason?: string;
}

export interface Watermark {
  sourceTs: bigint;
  partition: Partition;
}

export interface ViewSummary {
  name: string;
  /** How many have a watermark. */
  partitions: number;
  oldest?: Watermark;
}
