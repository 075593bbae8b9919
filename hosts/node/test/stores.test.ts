import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import {
  ClosedError,
  Filter,
  InvalidError,
  MemoryStore,
  SqliteStore,
  StateError,
  type Store,
  StoreError,
} from "floodmark";
import Database from "libsql";

import { HookedStore, change, failure, newPath, throwing } from "./support.js";

const [one, two] = [1, 2].map((lsn) => ({
  topic: "orders",
  partition: 0,
  offset: lsn,
  key: `${lsn}`,
  value: change(lsn),
}));
const bytes = (hex: string): Buffer => Buffer.from(hex, "hex");
const hex = (value?: Uint8Array | null): string | undefined => (value ? Buffer.from(value).toString("hex") : undefined);

function commitOne<T extends Store | string>(state: T): T {
  using filter = new Filter(state);
  filter.judge([one]);
  filter.commit();
  return state;
}

/** Starts a process that commits `one`, judges `two`, says how that went, and waits. */
async function startWriter(path: string): Promise<{ said: string; kill: () => Promise<unknown> }> {
  const script = `
    const { Filter } = await import(${JSON.stringify(import.meta.resolve("floodmark"))});
    const [path, one, two] = JSON.parse(process.argv[1]);
    try {
      const filter = (globalThis.filter = new Filter(path));
      filter.judge([one]); filter.commit(); filter.judge([two]);
      console.log("open");
    } catch (error) { console.log(error.message); }
    process.stdin.resume();`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", script, JSON.stringify([path, one, two])]);
  const said = String((await once(child.stdout, "data"))[0]).trim();
  const exited = once(child, "exit");
  return { said, kill: () => (child.kill("SIGKILL"), exited) };
}

for (const [name, open] of Object.entries({
  memory: () => new MemoryStore(),
  SQLite: () => SqliteStore.open(newPath()),
})) {
  test(`the ${name} store is an ordered map of bytes`, () => {
    const store: Store = open();
    store.write(["ff", "01ff", "01", "02", "0100", "01ff00", "ffff", "80"].map((key) => [bytes(key), bytes(key)]));
    store.write([
      [bytes("02"), bytes("")],
      [bytes("80"), bytes("07")],
      [bytes("80"), undefined],
    ]);
    assert.deepEqual(store.get(["02", "80", "01"].map(bytes)).map(hex), ["", undefined, "01"]);
    const scan = (prefix: string, start: string, limit = 9) =>
      store.scan(bytes(prefix), bytes(start), limit).map(([key]) => hex(key));
    assert.deepEqual(scan("", ""), ["01", "0100", "01ff", "01ff00", "02", "ff", "ffff"]);
    assert.deepEqual(scan("01", "0100", 2), ["0100", "01ff"]);
    assert.deepEqual([scan("01ff", ""), scan("ff", "00"), scan("01", "02")], [["01ff", "01ff00"], ["ff", "ffff"], []]);
  });
}

test("a file has one writer, is private, and survives kill -9", async (context) => {
  const path = newPath();
  const writer = await startWriter(path);
  context.after(writer.kill);
  assert.equal(writer.said, "open");
  assert.throws(() => new Filter(path), failure(StoreError, new RegExp(`${path} is in use`)));
  assert.deepEqual(
    [path, `${path}-wal`].map((file) => statSync(file).mode & 0o777),
    [0o600, 0o600],
  );
  await writer.kill();
  assert.deepEqual(new Filter(path).passing([one, two]), [two]);
});

test("a refused second writer does not cost the first its lock, and close gives it up", async () => {
  const path = newPath();
  const filter = new Filter(path);
  assert.throws(() => new Filter(path), failure(StoreError, /is in use/));
  const early = await startWriter(path);
  await early.kill();
  assert.match(early.said, /is in use/);
  filter.close();
  assert.ok(!existsSync(`${path}-wal`));
  const late = await startWriter(path);
  await late.kill();
  assert.equal(late.said, "open");
});

test("an empty file is an empty state, and becomes private", () => {
  const path = newPath();
  writeFileSync(path, "", { mode: 0o644 });
  assert.equal(statSync(commitOne(path)).mode & 0o777, 0o600);
});

test("a file that is no state is refused, and left as it is", () => {
  const [text, tiny, foreign, cut] = [newPath(), newPath(), newPath(), commitOne(newPath())];
  writeFileSync(text, "my notes\n".repeat(100));
  writeFileSync(tiny, "x");
  const database = new Database(foreign);
  database.exec("CREATE TABLE orders (id)");
  database.close();
  writeFileSync(cut, readFileSync(cut).subarray(0, 5000));
  for (const path of [text, tiny, foreign, cut]) {
    const look = (): unknown => [readFileSync(path), statSync(path).mode];
    const before = look();
    assert.throws(() => new Filter(path), failure(StateError, new RegExp(`${path} is no floodmark state`)));
    assert.deepEqual(look(), before);
  }
  assert.throws(() => new Filter(`${newPath()}/below`), failure(StoreError, /cannot be used: ENOENT/));
});

test("a damaged value is a state error", () => {
  const store = commitOne(new MemoryStore());
  store.write(store.scan(bytes(""), bytes(""), 99).map(([key, value]) => [key, value.map((byte) => byte ^ 1)]));
  assert.throws(() => new Filter(store), StateError);
});

test("what a store throws reaches the caller as itself, and the filter goes on from its last commit", () => {
  const thrownValues = [
    new RangeError("full"),
    new WebAssembly.RuntimeError("its own"),
    { payload: 1 },
    "text",
    undefined,
  ];
  for (const thrown of thrownValues) {
    const store = commitOne(new HookedStore());
    const filter = new Filter(store);
    const isThrown = (error: unknown): boolean => error === thrown;
    filter.judge([two]);
    store.before = { write: throwing(thrown) };
    assert.throws(() => filter.commit(), isThrown);
    store.before = { get: throwing(thrown), scan: throwing(thrown) };
    assert.throws(() => filter.judge([two]), isThrown);
    store.before = {};
    assert.deepEqual(filter.passing([one, two]), [two]);
  }
});

test("a store that answers wrongly is a store error", () => {
  const sound = commitOne(new MemoryStore());
  const pairs = (prefix: Uint8Array, start: Uint8Array) => sound.scan(prefix, start, 99);
  const faults: Record<string, unknown>[] = [
    { get: () => [] },
    { get: () => undefined },
    { get: (keys: unknown[]) => keys.map(() => "text") },
    { get: (keys: unknown[]) => keys.map(() => 7) },
    { get: () => Promise.reject(new Error("late")) },
    { scan: () => undefined },
    { scan: (prefix: Uint8Array, start: Uint8Array) => pairs(prefix, start).map(([key]) => [key]) },
    { scan: (prefix: Uint8Array, start: Uint8Array) => pairs(prefix, start).map(([key]) => [key, "text"]) },
    { scan: (prefix: Uint8Array, start: Uint8Array) => [...pairs(prefix, start), ...pairs(prefix, start)] },
    { write: () => Promise.resolve() },
  ];
  for (const fault of faults) {
    const store = {
      get: sound.get.bind(sound),
      scan: sound.scan.bind(sound),
      write: sound.write.bind(sound),
      ...fault,
    };
    const use = (): void => {
      const filter = new Filter(store);
      filter.judge([two]);
      filter.commit();
      filter.bookmark();
    };
    assert.throws(use, failure(StoreError, new RegExp(`the store's ${Object.keys(fault)[0]} is wrong`)));
  }
});

test("a store cannot call back into its filter", () => {
  const store = new HookedStore();
  const filter = new Filter(store);
  for (const write of [() => filter.judge([two]), () => filter.rollback(), () => filter.close()]) {
    assert.deepEqual(filter.passing([one]), [one]);
    store.before = { write };
    assert.throws(() => filter.commit(), failure(InvalidError, /is in a call/));
  }
});

test("a filter on a closed store is refused", () => {
  const store = SqliteStore.open(newPath());
  const filter = new Filter(store);
  filter.judge([one]);
  store.close();
  assert.throws(() => filter.commit(), ClosedError);
});

test("state and output commit in one transaction, or neither does", () => {
  const database = new Database(newPath());
  database.exec(`
    PRAGMA foreign_keys = ON;
    CREATE TABLE known (key TEXT PRIMARY KEY);
    CREATE TABLE output (key TEXT REFERENCES known DEFERRABLE INITIALLY DEFERRED);
    INSERT INTO known VALUES ('1')`);
  const store = new SqliteStore(database);
  const filter = new Filter(store);
  const insert = database.prepare("INSERT INTO output VALUES (:key)");
  const deliver = (): void => filter.passing([one, two]).forEach(({ key }) => insert.run({ key }));
  const broken = new Error("half way");

  assert.throws(
    () => store.transaction(filter, () => (deliver(), throwing(broken)())),
    (error) => error === broken,
  );
  assert.throws(
    () => store.transaction(filter, () => Promise.resolve(deliver())),
    failure(InvalidError, /synchronous/),
  );
  // The deferred key fails only at COMMIT, after the filter has written its state.
  assert.throws(() => store.transaction(filter, deliver), /FOREIGN KEY/);
  database.exec("BEGIN");
  deliver();
  assert.throws(() => filter.commit(), failure(InvalidError, /use store.transaction/));
  database.exec("ROLLBACK; INSERT INTO known VALUES ('2')");

  store.transaction(filter, deliver);
  filter.rollback();
  store.transaction(filter, deliver);
  assert.deepEqual(database.prepare("SELECT key FROM output").all(), [{ key: "1" }, { key: "2" }]);
});
