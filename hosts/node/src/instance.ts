import { getRandomValues } from "node:crypto";

import { type ImportObject, type Root, instantiate } from "../generated/floodmark.js";
import type { Error as WitError } from "../generated/interfaces/floodmark-cdc-types.js";
import { coreModule } from "./core-module.js";
import { ConflictError, InvalidError, StateError, StoreError, TrapError } from "./errors.js";
import { Headroom } from "./headroom.js";
import { StoreImports } from "./store-imports.js";
import type { Store } from "./store.js";

export const DEFAULT_MEMORY_LIMIT_BYTES = 2 ** 30;

const ERRORS = { invalid: InvalidError, store: StoreError, state: StateError, conflict: ConflictError };

// jco tries `promising` on each export, and ignores the result. Where it is missing, V8 parses all of
// jco's code again for each error's message, which costs 200 ms for each instance.
const WITH_PROMISING = Object.create(WebAssembly, { promising: { value: () => undefined } }) as typeof WebAssembly;

export function randomSeed(): [bigint, bigint] {
  const [low, high] = getRandomValues(new BigUint64Array(2));
  return [low, high];
}

/** One instance of the component. It turns whatever a call throws into floodmark's errors. */
export class Instance {
  readonly #exports: Root;
  readonly #imports: StoreImports;
  readonly #memoryLimitBytes: number;
  readonly #headroom: Headroom;
  #trap?: TrapError;

  constructor(store: Store, memoryLimitBytes = DEFAULT_MEMORY_LIMIT_BYTES) {
    this.#imports = new StoreImports(store);
    this.#memoryLimitBytes = memoryLimitBytes;
    this.#headroom = new Headroom(memoryLimitBytes);
    // jco's types put a version in the name, and its code does not.
    const imports = { "floodmark:cdc/store": this.#imports } as unknown as ImportObject;
    this.#exports = instantiate((file) => coreModule(file, memoryLimitBytes), imports, this.#headroom.instantiateCore, {
      shim: { globals: { WebAssembly: WITH_PROMISING } },
    });
  }

  get hasTrapped(): boolean {
    return this.#trap !== undefined;
  }

  /** `exported` must only call the component, with arguments that are already checked. */
  call<T>(exported: (exports: Root) => T): T {
    if (this.#trap)
      throw new TrapError("the component has trapped before; close it, and open it again", { cause: this.#trap });
    let result: T;
    try {
      result = exported(this.#exports);
      this.#headroom.restore();
    } catch (thrown) {
      const [error, failure] = [this.#translate(thrown), this.#imports.takeFailure()];
      throw failure ? failure.error : error;
    }
    const failure = this.#imports.takeFailure();
    if (failure) throw failure.error;
    return result;
  }

  #translate(thrown: unknown): Error {
    const { payload, message } = thrown as Error & { payload?: WitError };
    if (payload) return new ERRORS[payload.tag](payload.val);
    const hint = `it may have reached its memoryLimitBytes of ${this.#memoryLimitBytes}`;
    this.#trap = new TrapError(`the component trapped (${message}); ${hint}`, { cause: thrown });
    return this.#trap;
  }
}
