import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

import * as check from "./check.js";
import { ClosedError, InvalidError } from "./errors.js";
import { CREATE_TABLE, closeFile, fileError, openFile } from "./sqlite-file.js";
import type { Pair, Step, Store } from "./store.js";

/** What libsql's and better-sqlite3's statements have in common. */
export interface SqliteStatement {
  run(parameters: object): unknown;
  all(parameters: object): unknown[];
}

/** What libsql's and better-sqlite3's connections have in common. */
export interface SqliteConnection {
  readonly open: boolean;
  readonly inTransaction: boolean;
  exec(sql: string): unknown;
  prepare(sql: string): SqliteStatement;
}

/** A filter or a tracker. */
export interface Committer {
  commit(): void;
  rollback(): void;
}

const SCAN = "SELECT key, value FROM floodmark WHERE key >= :least";

interface Row {
  key: unknown;
  value: unknown;
}

/** A state in the table `floodmark` of a SQLite database. */
export class SqliteStore implements Store {
  readonly #connection: SqliteConnection;
  readonly #statements: Record<"get" | "scanBetween" | "scanFrom" | "put" | "remove", SqliteStatement>;
  #file?: { path: string; close: () => void };
  #isClosed = false;
  #isInTransaction = false;

  /** Opens or creates a file that only its owner can read, and that has one writer. */
  static open(location: string | URL): SqliteStore {
    // SQLite and libsql give some names a meaning, such as ":memory:". An absolute path has none.
    const path = resolve(location instanceof URL ? fileURLToPath(location) : check.text(location, "the path"));
    const database = openFile(path);
    const store = new SqliteStore(database);
    store.#file = { path, close: () => closeFile(path, database) };
    return store;
  }

  /** Keeps the state in the caller's database. The caller sees to durability, and to having one writer. */
  constructor(connection: SqliteConnection) {
    if (typeof check.object(connection, "the connection").inTransaction !== "boolean") {
      check.refuse("the connection", "one of libsql or better-sqlite3", connection);
    }
    connection.exec(CREATE_TABLE);
    this.#connection = connection;
    this.#statements = {
      get: connection.prepare("SELECT value FROM floodmark WHERE key = :key"),
      scanBetween: connection.prepare(`${SCAN} AND key < :end ORDER BY key LIMIT :limit`),
      scanFrom: connection.prepare(`${SCAN} ORDER BY key LIMIT :limit`),
      put: connection.prepare("REPLACE INTO floodmark (key, value) VALUES (:key, :value)"),
      remove: connection.prepare("DELETE FROM floodmark WHERE key = :key"),
    };
  }

  get(keys: Uint8Array[]): (Uint8Array | undefined)[] {
    const wanted = keys.map((key) => check.bytes(key, "a key"));
    const rows = this.#use(() => wanted.map((key) => this.#statements.get.all({ key }).at(0) as Row | undefined));
    return rows.map((row) => row && check.bytes(row.value, "a stored value"));
  }

  scan(prefix: Uint8Array, start: Uint8Array, limit: number): Pair[] {
    [prefix, start] = [check.bytes(prefix, "the prefix"), check.bytes(start, "the start")];
    const [least, end] = [Buffer.compare(prefix, start) > 0 ? prefix : start, endOf(prefix)];
    const { scanBetween, scanFrom } = this.#statements;
    const rows = this.#use(() =>
      end ? scanBetween.all({ least, end, limit }) : scanFrom.all({ least, limit }),
    ) as Row[];
    return rows.map((row) => [check.bytes(row.key, "a stored key"), check.bytes(row.value, "a stored value")]);
  }

  write(steps: Step[]): void {
    const rows = steps.map(([key, value]) => ({
      key: check.bytes(key, "a key"),
      value: value === undefined ? value : check.bytes(value, "a value"),
    }));
    const apply = (): void => {
      for (const { key, value } of rows) {
        if (value) this.#statements.put.run({ key, value });
        else this.#statements.remove.run({ key });
      }
    };
    if (this.#isInTransaction) this.#use(apply);
    else this.#atomically(() => this.#use(apply));
  }

  /**
   * Runs `work`, which judges and writes the output on this connection, and commits the output and
   * `committer` in one transaction. If anything fails, both are rolled back.
   */
  transaction<T>(committer: Committer, work: () => T): T {
    const workAndCommit = (): T => {
      this.#isInTransaction = true;
      try {
        const result = check.synchronous(work(), "the transaction's work");
        if (!this.#connection.inTransaction) throw new InvalidError("the transaction ended before its work did");
        committer.commit();
        return result;
      } finally {
        this.#isInTransaction = false;
      }
    };
    try {
      return this.#atomically(workAndCommit);
    } catch (error) {
      committer.rollback();
      throw error;
    }
  }

  /** Closes the file, if `open` opened it. A caller's connection stays open. */
  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#file?.close();
  }

  #atomically<T>(work: () => T): T {
    this.#checkOpen();
    // If the caller rolled that transaction back, the filter would still drop what the output has lost.
    if (this.#connection.inTransaction) {
      throw new InvalidError("the connection is in a transaction; to share one with floodmark, use store.transaction");
    }
    this.#use(() => this.#connection.exec("BEGIN IMMEDIATE"));
    try {
      const result = work();
      this.#use(() => this.#connection.exec("COMMIT"));
      return result;
    } catch (error) {
      this.#abort();
      throw error;
    }
  }

  /** After some errors, such as a full disk, SQLite has rolled back already. */
  #abort(): void {
    if (this.#connection.open && this.#connection.inTransaction) this.#connection.exec("ROLLBACK");
  }

  #checkOpen(): void {
    if (this.#isClosed || !this.#connection.open) throw new ClosedError("the store is closed");
  }

  /** An error of the caller's own connection stays as it is. */
  #use<T>(statements: () => T): T {
    this.#checkOpen();
    try {
      return statements();
    } catch (error) {
      throw this.#file ? fileError(this.#file.path, error) : error;
    }
  }
}

/** The least key above all that begin with `prefix`, if there is one. */
function endOf(prefix: Uint8Array): Uint8Array | undefined {
  const last = prefix.findLastIndex((byte) => byte < 0xff);
  return last < 0 ? undefined : Uint8Array.of(...prefix.subarray(0, last), prefix[last] + 1);
}
