import type { Bytes, Integer } from "./check.js";

/** kafkajs's object, or names and values in order: an array of pairs, or a Map. */
export type Headers =
  | Readonly<Record<string, Bytes | readonly (Bytes | null | undefined)[] | null | undefined>>
  | Iterable<readonly [name: string, value: Bytes | null | undefined]>;

/** Where records came from, for those that do not say. A kafkajs batch is one. */
export interface Origin {
  readonly topic?: string | null;
  readonly partition?: Integer | null;
}

/** What a broker delivers. A kafkajs message is one. */
export interface BrokerRecord extends Origin {
  /** None, or empty, for a tombstone. */
  readonly value?: Bytes | null;
  readonly key?: Bytes | null;
  readonly offset?: Integer | null;
  /** The broker's, in milliseconds since 1970 UTC. */
  readonly timestamp?: Integer | Date | null;
  readonly headers?: Headers | null;
}

/** A record, or only its value. */
export type AnyRecord = BrokerRecord | Bytes | null;

/** A change that the caller has decoded itself. */
export interface DecodedChange {
  /** Where it was delivered, and its key. */
  readonly record?: BrokerRecord;
  /** Names the log. Positions compare only within one. */
  readonly source: string;
  /** `commit` orders transactions, `address` is the place in the log, and `tie` tells apart those that share it. */
  readonly position: { readonly commit?: Integer; readonly address: Integer; readonly tie?: Integer };
  readonly operation: "write" | "delete" | "truncate";
  /** Bytes that are the same in a copy, and differ between two changes wherever they can. */
  readonly content: Bytes;
}
