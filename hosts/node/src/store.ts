export type Pair = [key: Uint8Array, value: Uint8Array];

/** A step without a value deletes its key. */
export type Step = [key: Uint8Array, value: Uint8Array | undefined];

/** An ordered map of bytes, with synchronous calls. A failure must throw: "no value" means that nothing was stored. */
export interface Store {
  /** Returns the value of each key, in the order of `keys`. */
  get(keys: Uint8Array[]): (Uint8Array | null | undefined)[];

  /** Returns the first `limit` pairs whose keys begin with `prefix` and are not below `start`, in the order of their bytes. */
  scan(prefix: Uint8Array, start: Uint8Array, limit: number): Pair[];

  /** Applies the steps in order, durably. If it can stop half way, it must leave a leading part of them. */
  write(steps: Step[]): void;

  /** How many changes a filter keeps behind its window, unless its options say. Without it, 20,000,000. */
  readonly defaultHistory?: number;
}

/** The path of a SQLite file that floodmark owns, or a store that the caller owns. */
export type State = string | URL | Store;
