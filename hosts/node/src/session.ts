import type { Root } from "../generated/floodmark.js";
import * as check from "./check.js";
import { ClosedError, InvalidError, StoreError } from "./errors.js";
import { Instance } from "./instance.js";
import { SqliteStore } from "./sqlite-store.js";
import type { State, Store } from "./store.js";

/** The streams and views that are open on each store. */
const writers = new WeakMap<Store, Set<string>>();

/** An instance on a store, from `open` to `close`, and the one resource that its owner keeps in it. */
export class Session<Resource> {
  readonly #subject: string;
  readonly #release: () => void;
  #open?: { instance: Instance; resource: Resource };
  #isBusy = false;

  /** `subject` names what is written, such as `the stream "default"`. */
  constructor(
    state: State,
    subject: string,
    memoryLimitBytes: number | undefined,
    open: (exports: Root, store: Store) => Resource,
  ) {
    const limit =
      memoryLimitBytes === undefined
        ? undefined
        : Number(check.integer(memoryLimitBytes, "memoryLimitBytes", check.U64));
    const file = typeof state === "string" || state instanceof URL ? SqliteStore.open(state) : undefined;
    const store = file ?? checkStore(state);
    const subjects = writers.get(store) ?? new Set();
    if (subjects.has(subject)) throw new StoreError(`${subject} is already open on this store, and has one writer`);
    writers.set(store, subjects.add(subject));
    this.#subject = subject;
    this.#release = () => {
      subjects.delete(subject);
      file?.close();
    };
    try {
      const instance = new Instance(store, limit);
      this.#open = { instance, resource: instance.call((exports) => open(exports, store)) };
    } catch (error) {
      this.#release();
      throw error;
    }
  }

  /** Opens the state for one call. */
  static once<T>(state: State, subject: string, exported: (exports: Root) => T): T {
    const session = new Session(state, subject, undefined, exported);
    const answer = session.run((_, resource) => resource);
    session.close();
    return answer;
  }

  /** Runs a task of any number of calls, during which no store or callback can come back in. */
  run<T>(task: (instance: Instance, resource: Resource) => T): T {
    if (!this.#open) throw new ClosedError(`${this.#subject} is closed`);
    this.#checkIdle();
    this.#isBusy = true;
    try {
      return task(this.#open.instance, this.#open.resource);
    } finally {
      this.#isBusy = false;
    }
  }

  /** Runs a task that judges. If it fails half way, its verdicts reach nobody, so they must not be remembered. */
  judge<T>(this: Session<Resource & { rollback(): void }>, task: (instance: Instance, resource: Resource) => T): T {
    return this.run((instance, resource) => {
      try {
        return task(instance, resource);
      } catch (error) {
        if (!instance.hasTrapped) instance.call(() => resource.rollback());
        throw error;
      }
    });
  }

  call<T>(exported: (resource: Resource, exports: Root) => T): T {
    return this.run((instance, resource) => instance.call((exports) => exported(resource, exports)));
  }

  get isUsable(): boolean {
    return this.#open?.instance.hasTrapped === false;
  }

  close(): void {
    if (!this.#open) return;
    this.#checkIdle();
    this.#open = undefined;
    this.#release();
  }

  #checkIdle(): void {
    if (this.#isBusy) throw new InvalidError(`${this.#subject} is in a call; its store and callbacks must not use it`);
  }
}

function checkStore(state: unknown): Store {
  const isStore = (["get", "scan", "write"] as const).every(
    (name) => typeof (state as Partial<Store> | undefined)?.[name] === "function",
  );
  return isStore ? (state as Store) : check.refuse("the state", "a path, or a store with get, scan and write", state);
}
