import type { Root } from "../generated/floodmark.js";
import type * as wit from "../generated/interfaces/floodmark-cdc-coordinates.js";
import * as check from "./check.js";
import { Instance } from "./instance.js";
import { MemoryStore } from "./memory-store.js";

/** Bytes that only a Venice plug-in understands. */
export interface PluginPosition {
  readonly typeId: number;
  readonly bytes: Uint8Array;
}

/** A Kafka offset, the place below or above all others, or a plug-in's. */
export type Position = bigint | "earliest" | "latest" | PluginPosition;

export interface CoordinateOptions {
  /** The number that a consumer gave the record. */
  sequenceId?: check.Integer;
  /** The Java class that reads the position. A plug-in's needs one, to be encoded in version 2 or 3. */
  factory?: string;
}

/** What a coordinate's text holds. */
export interface Decoded {
  coordinate: Coordinate;
  version: number;
  /** Set if the text breaks off after its position, so that any sequence id is lost. */
  warning?: string;
}

let shared: Instance | undefined;

/** Coordinates have no state, so one instance serves them all, and a trap costs only that call. */
function call<T>(exported: (coordinates: Root["coordinates"]) => T): T {
  if (!shared || shared.hasTrapped) shared = new Instance(new MemoryStore());
  return shared.call(({ coordinates }) => exported(coordinates));
}

/** Where a record sits in a broker's log, by the rules of Venice's `VeniceChangeCoordinate`. It never changes. */
export class Coordinate {
  readonly topic: string;
  readonly partition: number;
  readonly position: Position;
  readonly sequenceId?: bigint;
  readonly factory?: string;
  readonly #parts: wit.Coordinate;

  constructor(topic: string, partition: number, position: Position | check.Integer, options: CoordinateOptions = {}) {
    check.knownOptions(options, ["sequenceId", "factory"]);
    const parts = [
      check.text(topic, "the topic"),
      Number(check.integer(partition, "the partition", check.S32)),
      toPosition(position),
      options.sequenceId === undefined ? undefined : check.integer(options.sequenceId, "sequenceId", check.S64),
    ] as const;
    this.factory = options.factory === undefined ? undefined : check.text(options.factory, "factory");
    this.#parts = { ...call((coordinates) => coordinates.create(...parts)), factory: this.factory };
    this.topic = this.#parts.topic;
    this.partition = this.#parts.partition;
    this.position = fromPosition(this.#parts.position);
    this.sequenceId = this.#parts.sequenceId;
    Object.freeze(this);
  }

  /** Reads a text that Venice wrote. */
  static decode(text: string): Decoded {
    check.text(text, "the text");
    const { coordinate, version, warning } = call((coordinates) => coordinates.decode(text));
    const { topic, partition, position, sequenceId, factory } = coordinate;
    return {
      coordinate: new Coordinate(topic, partition, fromPosition(position), { sequenceId, factory }),
      version,
      warning,
    };
  }

  /** Decodes a text into one line of JSON. It stays a string, since its integers take 64 bits. */
  static textToJson(text: string): string {
    check.text(text, "the text");
    return call((coordinates) => coordinates.textToJson(text));
  }

  /** Encodes such JSON. `topic`, `partition` and `offset` are enough. */
  static jsonToText(json: string): string {
    check.text(json, "the JSON");
    return call((coordinates) => coordinates.jsonToText(json));
  }

  /** The Venice store that the topic belongs to, or "" if it has none of Venice's forms. */
  get storeName(): string {
    return call((coordinates) => coordinates.storeName(this.topic));
  }

  /** Returns -1, 0 or 1. This is no total order, so do not sort by it. */
  compare(other: Coordinate): number {
    const parts = Coordinate.#partsOf(other);
    return call((coordinates) => coordinates.compare(this.#parts, parts));
  }

  /** Says whether topic, partition and position are the same. */
  equals(other: Coordinate): boolean {
    const parts = Coordinate.#partsOf(other);
    return call((coordinates) => coordinates.equal(this.#parts, parts));
  }

  /** Returns a hash that equal coordinates share, on every host and in every run. */
  hash(): bigint {
    return call((coordinates) => coordinates.hash(this.#parts));
  }

  /** Returns the text that Venice writes in that version. */
  encode(version: 1 | 2 | 3 = 3): string {
    const number = Number(check.integer(version, "the version", [1n, 3n]));
    return call((coordinates) => coordinates.encode(this.#parts, number));
  }

  /** Returns Venice's readable form. */
  toString(): string {
    return call((coordinates) => coordinates.display(this.#parts));
  }

  /** In `JSON.stringify`, a coordinate is its text. */
  toJSON(): string {
    return this.encode();
  }

  static #partsOf(other: unknown): wit.Coordinate {
    return other instanceof Coordinate ? other.#parts : check.refuse("the other", "a Coordinate", other);
  }
}

function toPosition(position: Position | check.Integer): wit.Position {
  if (position === "earliest" || position === "latest") return { tag: position };
  if (typeof position !== "object") return { tag: "offset", val: check.integer(position, "the offset", check.S64) };
  const typeId = Number(check.integer(check.object(position, "the position").typeId, "typeId", check.S32));
  return { tag: "plugin", val: { typeId, bytes: check.bytes(position.bytes, "the position's bytes") } };
}

function fromPosition(position: wit.Position): Position {
  if (position.tag === "plugin")
    return Object.freeze({ typeId: position.val.typeId, bytes: position.val.bytes.slice() });
  return position.tag === "offset" ? position.val : position.tag;
}
