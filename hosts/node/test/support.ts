import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

import { type FloodmarkError, MemoryStore, type Pair, type Step } from "floodmark";

export interface Message {
  topic: string;
  partition: number;
  offset: number;
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: [string, Buffer | null][];
}

interface KcatLine {
  topic: string;
  partition: number;
  offset: number;
  ts: number;
  key: string | null;
  payload: string | null;
  headers?: string[];
}

export const dataPath = (name: string): string =>
  fileURLToPath(new URL(`../../../tests/data/${name}`, import.meta.url));
export const dataLines = (name: string): string[] => readFileSync(dataPath(name), "utf8").trimEnd().split("\n");

const directory = mkdtempSync(join(tmpdir(), "floodmark-"));
after(() => rmSync(directory, { recursive: true }));
let paths = 0;
export const newPath = (): string => join(directory, `${paths++}.state`);

/** A real recording, and what its labels say must pass. */
export function recording(name: string): { dump: Buffer; cleanDump: Buffer; records: Message[]; changes: Message[] } {
  const dump = execFileSync("xz", ["-dc", dataPath(`captures/${name}.jsonl.xz`)], { maxBuffer: 1 << 28 });
  const repeats = new Set(dataLines(`captures/${name}.repeats`).map(Number));
  const isChange = (_: unknown, place: number): boolean => !repeats.has(place + 1);
  // kcat leaves bytes above 127 as they are, and Latin-1 keeps them.
  const lines = dump.toString("latin1").split(/(?<=\n)/);
  const bytes = (text: string | null): Buffer | null => (text === null ? null : Buffer.from(text, "latin1"));
  const records = lines.map((line): Message => {
    const { topic, partition, offset, ts, key, payload, headers = [] } = JSON.parse(line) as KcatLine;
    const pairs = headers.flatMap((name, at): Message["headers"] => (at % 2 ? [] : [[name, bytes(headers[at + 1])]]));
    return { topic, partition, offset, timestamp: ts, key: bytes(key), value: bytes(payload), headers: pairs };
  });
  return {
    dump,
    cleanDump: Buffer.from(lines.filter(isChange).join(""), "latin1"),
    records,
    changes: records.filter(isChange),
  };
}

export const avroSchemas = (id: string): string[] => [
  readFileSync(dataPath(`captures/avro/pg-avro.schemas/${id}.avsc`), "utf8"),
];

/** A PostgreSQL insert at `lsn`. */
export function change(lsn: number, row: object = { id: lsn }): string {
  const source = {
    connector: "postgresql",
    name: "shop",
    db: "shop",
    schema: "public",
    table: "orders",
    lsn,
    ts_ms: lsn,
  };
  return JSON.stringify({ before: null, after: row, source, op: "c" });
}

export function piecesOf(bytes: Buffer, size: number): Buffer[] {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
}

/** For `assert.throws`: an error of this class, with such a message. */
export function failure(kind: typeof FloodmarkError, message: RegExp): (error: unknown) => boolean {
  return (error) => error instanceof kind && error.name === kind.name && message.test(error.message);
}

/** A store in which a test can act before each call. */
export class HookedStore extends MemoryStore {
  before: Partial<Record<"get" | "scan" | "write", () => void>> = {};

  override get(keys: Uint8Array[]): (Uint8Array | undefined)[] {
    this.before.get?.();
    return super.get(keys);
  }

  override scan(prefix: Uint8Array, start: Uint8Array, limit: number): Pair[] {
    this.before.scan?.();
    return super.scan(prefix, start, limit);
  }

  override write(steps: Step[]): void {
    this.before.write?.();
    super.write(steps);
  }
}

export function throwing(error: unknown): () => never {
  return () => {
    throw error;
  };
}
