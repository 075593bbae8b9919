import { chmodSync, closeSync, openSync, statSync } from "node:fs";

import Database from "libsql";

import { type FloodmarkError, StateError, StoreError } from "./errors.js";

export const CREATE_TABLE = "CREATE TABLE IF NOT EXISTS floodmark (key BLOB PRIMARY KEY, value BLOB NOT NULL)";
const OWNER_ONLY = 0o600;

const codeOf = (error: unknown): unknown => (error as { code?: unknown }).code;

/** Gives SQLite's or the system's error as floodmark's own, with the file's name. */
export function fileError(path: string, cause: unknown): FloodmarkError {
  const [code, { message }] = [codeOf(cause), cause as Error];
  if (code === "SQLITE_BUSY") {
    return new StoreError(`${path} is in use by another writer; close that one, or use another path`, { cause });
  }
  if (code === "SQLITE_NOTADB" || code === "SQLITE_CORRUPT" || code === "SQLITE_ERROR") {
    return new StateError(`${path} is no floodmark state, or is damaged: ${message}`, { cause });
  }
  return new StoreError(`${path} cannot be used: ${message}`, { cause });
}

/** Never opens a file that exists: closing it would drop the locks that this process holds on it. */
function createIfAbsent(path: string): void {
  try {
    closeSync(openSync(path, "wx", OWNER_ONLY));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

/** Opens a state, and holds SQLite's own lock on it, which ends with the process. */
export function openFile(path: string): Database.Database {
  let database: Database.Database | undefined;
  try {
    createIfAbsent(path);
    if (!statSync(path).isFile()) throw new Error("it is not a file");
    database = new Database(path);
    database.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
    const { size, uid } = statSync(path);
    // This fails on another program's database, before anything has changed.
    if (size > 0) database.exec("SELECT key, value FROM floodmark LIMIT 0");
    if (uid === process.geteuid?.()) chmodSync(path, OWNER_ONLY);
    database.exec(`${CREATE_TABLE}; COMMIT; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL`);
    return database;
  } catch (error) {
    database?.close();
    throw fileError(path, error);
  }
}

export function closeFile(path: string, database: Database.Database): void {
  try {
    // libsql keeps a connection until its statements are collected, so the log and the lock are given up here.
    database.exec("PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT key FROM floodmark LIMIT 1");
  } catch (error) {
    throw fileError(path, error);
  } finally {
    database.close();
  }
}
