// jco checks no argument: it wraps numbers, and takes a string for an empty list of bytes.
// So all that enters the component goes through here first.

import { types } from "node:util";

import { InvalidError } from "./errors.js";

/** Bytes, or a string that stands for its UTF-8. */
export type Bytes = Uint8Array | ArrayBuffer | string;

/** A whole number. One beyond 2^53 must be a bigint or a decimal string. */
export type Integer = number | bigint | string;

export type Range = readonly [least: bigint, most: bigint];
export const S32: Range = [-(2n ** 31n), 2n ** 31n - 1n];
export const U32: Range = [0n, 2n ** 32n - 1n];
export const S64: Range = [-(2n ** 63n), 2n ** 63n - 1n];
export const U64: Range = [0n, 2n ** 64n - 1n];

/** Names a wrong value without showing text, which may be a row's data. */
export function describe(value: unknown): string {
  if (value == null || ["number", "bigint", "boolean"].includes(typeof value)) return String(value);
  return `of type ${typeof value === "object" ? Object.prototype.toString.call(value).slice(8, -1) : typeof value}`;
}

export function refuse(what: string, expected: string, value: unknown): never {
  throw new InvalidError(`${what} must be ${expected}, and is ${describe(value)}`);
}

export function text(value: unknown, what: string): string {
  if (typeof value !== "string") refuse(what, "a string", value);
  // UTF-8 would turn every lone surrogate into U+FFFD, and so make different strings equal.
  if (!value.isWellFormed()) throw new InvalidError(`${what} has a lone surrogate, which UTF-8 cannot hold`);
  return value;
}

export function bytes(value: unknown, what: string): Uint8Array {
  if (value instanceof Uint8Array || types.isUint8Array(value)) return value;
  if (typeof value === "string") return Buffer.from(text(value, what));
  if (types.isArrayBuffer(value)) return new Uint8Array(value);
  return refuse(what, "a Uint8Array, an ArrayBuffer or a string", value);
}

export function integer(value: unknown, what: string, [least, most]: Range): bigint {
  const isExact =
    typeof value === "bigint" ||
    Number.isSafeInteger(value) ||
    (typeof value === "string" && /^-?\d{1,20}$/.test(value));
  if (!isExact) refuse(what, "a safe integer, a bigint or a decimal string", value);
  const number = BigInt(value as Integer);
  if (number < least || number > most) refuse(what, `from ${least} to ${most}`, number);
  return number;
}

export function flag(value: unknown, what: string): boolean {
  return typeof value === "boolean" ? value : refuse(what, "true or false", value);
}

export function object<T>(value: T, what: string): T & object {
  return typeof value === "object" && value !== null ? value : refuse(what, "an object", value);
}

/** Checks each item, and puts its place before the message of any error. */
export function list<T, U>(items: readonly T[], what: string, check: (item: T) => U): U[] {
  if (!Array.isArray(items)) refuse(what, "an array", items);
  const checked: U[] = [];
  try {
    for (const item of items as readonly T[]) checked.push(check(item));
  } catch (error) {
    throw error instanceof InvalidError ? new InvalidError(`${what}[${checked.length}]: ${error.message}`) : error;
  }
  return checked;
}

export function texts(items: readonly string[], what: string): string[] {
  return list(items, what, (item) => text(item, "it"));
}

/** Refuses a mistyped option, which would otherwise leave its default in force. */
export function knownOptions(options: object, known: readonly string[]): void {
  const unknown = Object.keys(object(options, "the options")).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new InvalidError(`${unknown} is no option; the options are ${known.join(", ")}`);
}

export function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === "function";
}

/** Refuses the promise of a callback that must be synchronous. */
export function synchronous<T>(result: T, what: string): T {
  if (!isPromise(result)) return result;
  // Nobody will await it, and an unhandled rejection would end the process.
  result.then(undefined, () => undefined);
  throw new InvalidError(`${what} returned a promise, and must be synchronous`);
}
