import * as check from "./check.js";

/** Every reason, in the order of its number. Only `repeat` and `below-mark` are dropped. */
export const REASONS = Object.freeze([
  "new",
  "repeat",
  "below-mark",
  "twin",
  "in-doubt",
  "before-window",
  "out-of-order",
  "visit-too-long",
  "no-key",
  "no-position",
  "snapshot",
  "heartbeat",
  "lone-tombstone",
  "unreadable",
  "unknown-connector",
  "no-proof",
  "unknown-schema",
  "broker-replay",
  "over-limit",
  "not-filtered",
] as const);

export type Reason = (typeof REASONS)[number];

/** The record, in the same topic, with which a repeat's change last passed. */
export interface Original {
  partition?: number;
  offset?: bigint;
}

export interface Verdict {
  passes: boolean;
  reason: Reason;
  /** Given for `repeat`. */
  original?: Original;
}

const REPEAT = REASONS.indexOf("repeat");
const BELOW_MARK = REASONS.indexOf("below-mark");

/** The verdicts on a batch, by each record's place in it. They take a byte each, until they are iterated. */
export class Verdicts implements Iterable<Verdict> {
  readonly #reasons: Uint8Array;
  readonly #originals: Original[];
  #originalsByPlace?: (Original | undefined)[];

  /** @internal */
  constructor(reasons: Uint8Array, originals: Original[]) {
    this.#reasons = reasons;
    this.#originals = originals;
  }

  get length(): number {
    return this.#reasons.length;
  }

  passes(place: number): boolean {
    const number = this.#number(place);
    return number !== REPEAT && number !== BELOW_MARK;
  }

  reason(place: number): Reason {
    return REASONS[this.#number(place)];
  }

  original(place: number): Original | undefined {
    if (this.#number(place) !== REPEAT) return undefined;
    let next = 0;
    this.#originalsByPlace ??= Array.from(this.#reasons, (number) =>
      number === REPEAT ? this.#originals[next++] : undefined,
    );
    return this.#originalsByPlace[place];
  }

  *[Symbol.iterator](): Iterator<Verdict> {
    for (let place = 0; place < this.length; place++) {
      yield { passes: this.passes(place), reason: this.reason(place), original: this.original(place) };
    }
  }

  #number(place: number): number {
    const isInside = Number.isInteger(place) && place >= 0 && place < this.length;
    return isInside ? this.#reasons[place] : check.refuse("the place", `from 0 to below ${this.length}`, place);
  }
}
