/** The base of every error that floodmark makes. What a store or a callback throws is not wrapped. */
export class FloodmarkError extends Error {
  override name = this.constructor.name;
}

/** An argument or a setting is wrong. */
export class InvalidError extends FloodmarkError {}

/** The store failed, is in use, or broke its contract. */
export class StoreError extends FloodmarkError {}

/** The stored state is damaged, is no state, or has a newer format. It was left as it is. */
export class StateError extends FloodmarkError {}

/** The stored state is sound, but unsafe to use with these settings. */
export class ConflictError extends FloodmarkError {}

/** The component stopped, or ran out of memory, and takes no more calls. The store keeps its last commit. */
export class TrapError extends FloodmarkError {}

/** The object has been closed. */
export class ClosedError extends FloodmarkError {}
