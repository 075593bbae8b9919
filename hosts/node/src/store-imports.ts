import * as check from "./check.js";
import { InvalidError, StoreError } from "./errors.js";
import type { Step, Store } from "./store.js";

type Result = { tag: "ok"; val: unknown } | { tag: "err"; val: string };

/** The component's imports. They check what a store returns, and never throw, since that would wreck the instance. */
export class StoreImports {
  #failure?: { error: unknown };

  constructor(private readonly store: Store) {}

  readonly get = (keys: Uint8Array[]): Result =>
    this.#answer(
      "get",
      () => this.store.get([...keys]),
      (values) => {
        const checked = check.list(values, "values", (value) => (value == null ? undefined : stored(value)));
        if (checked.length !== keys.length)
          throw new InvalidError(`${checked.length} values came for ${keys.length} keys`);
        return checked;
      },
    );

  readonly scan = (prefix: Uint8Array, start: Uint8Array, limit: number): Result =>
    this.#answer(
      "scan",
      () => this.store.scan(prefix, start, limit),
      (pairs) => {
        const checked = check.list(pairs, "pairs", (pair) => check.list(pair, "the pair", stored));
        if (checked.length > limit) throw new InvalidError(`${checked.length} pairs came for a limit of ${limit}`);
        checked.forEach((pair, place) => {
          if (pair.length !== 2) throw new InvalidError(`pairs[${place}] is not a key and a value`);
          const isInOrder = place
            ? Buffer.compare(pair[0], checked[place - 1][0]) > 0
            : Buffer.compare(pair[0], start) >= 0;
          const hasPrefix = Buffer.compare(pair[0].subarray(0, prefix.length), prefix) === 0;
          if (!isInOrder || !hasPrefix) throw new InvalidError(`pairs[${place}] is out of order, or outside the range`);
        });
        return checked;
      },
    );

  readonly write = (steps: Step[]): Result =>
    this.#answer(
      "write",
      () => this.store.write(steps),
      () => undefined,
    );

  /** Returns what a store call has thrown since the last time. */
  takeFailure(): { error: unknown } | undefined {
    const failure = this.#failure;
    this.#failure = undefined;
    return failure;
  }

  #answer<T>(name: string, call: () => T, checkAnswer: (answer: T) => unknown): Result {
    try {
      const answer = call();
      try {
        return { tag: "ok", val: checkAnswer(check.synchronous(answer, "it")) };
      } catch (error) {
        throw error instanceof InvalidError ? new StoreError(`the store's ${name} is wrong: ${error.message}`) : error;
      }
    } catch (error) {
      this.#failure ??= { error };
      return { tag: "err", val: "the store threw an exception" };
    }
  }
}

/** A state is not text, so a string is bytes that some decoding has already damaged. */
function stored(value: unknown): Uint8Array {
  return typeof value === "string" ? check.refuse("it", "a Uint8Array", value) : check.bytes(value, "it");
}
