import * as check from "./check.js";
import type { Pair, Step, Store } from "./store.js";

/** Latin-1 has one character for each byte, so these names sort as the bytes do. */
const nameOf = (key: Uint8Array): string => Buffer.from(check.bytes(key, "a key")).toString("latin1");

/** A store that ends with the process. */
export class MemoryStore implements Store {
  readonly defaultHistory: number = 2_000_000;
  readonly #values = new Map<string, Uint8Array>();

  get(keys: Uint8Array[]): (Uint8Array | undefined)[] {
    return keys.map((key) => this.#values.get(nameOf(key)));
  }

  scan(prefix: Uint8Array, start: Uint8Array, limit: number): Pair[] {
    const [beginning, least] = [nameOf(prefix), nameOf(start)];
    return [...this.#values]
      .filter(([name]) => name.startsWith(beginning) && name >= least)
      .sort(([left], [right]) => (left < right ? -1 : 1))
      .slice(0, limit)
      .map(([name, value]) => [Buffer.from(name, "latin1"), value]);
  }

  write(steps: Step[]): void {
    for (const [key, value] of steps) {
      if (value === undefined) this.#values.delete(nameOf(key));
      else this.#values.set(nameOf(key), check.bytes(value, "a value"));
    }
  }
}
