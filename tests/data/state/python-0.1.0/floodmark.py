"""Hosts the floodmark component in Python, with its state in SQLite. Copy this file beside your program."""

import sqlite3
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from wasmtime import Engine, Store
from wasmtime.component import Component, Linker, Variant

WASM = Path(__file__).parents[2] / "dist" / "floodmark.wasm"


class SqliteStore:
    """The three functions of wit/store.wit. Writes join the connection's transaction, which the caller commits."""

    def __init__(self, database: sqlite3.Connection) -> None:
        database.execute("CREATE TABLE IF NOT EXISTS floodmark (key BLOB PRIMARY KEY, value BLOB NOT NULL)")
        self.run = database.execute

    def get(self, _: object, keys: list[bytes]) -> list[bytes | None]:
        return [self.run("SELECT (SELECT value FROM floodmark WHERE key = ?)", [key]).fetchone()[0] for key in keys]

    def scan(self, _: object, prefix: bytes, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        query = "SELECT key, value FROM floodmark WHERE key >= ? ORDER BY key LIMIT ?"
        return [pair for pair in self.run(query, [max(prefix, start), limit]) if pair[0].startswith(prefix)]

    def write(self, _: object, batch: list[tuple[bytes, bytes | None]]) -> None:
        for key, value in batch:
            if value is None:
                self.run("DELETE FROM floodmark WHERE key = ?", [key])
            else:
                self.run("REPLACE INTO floodmark VALUES (?, ?)", [key, value])


class Floodmark:
    def __init__(self, database: sqlite3.Connection) -> None:
        engine, state = Engine(), SqliteStore(database)
        linker = Linker(engine)
        with linker.root() as root, root.add_instance("floodmark:cdc/store@0.1.0") as imports:
            for name in ("get", "scan", "write"):
                imports.add_func(name, getattr(state, name))
        self.sandbox = Store(engine)
        self.instance = linker.instantiate(self.sandbox, Component.from_file(engine, WASM))

    def call(self, interface: str, name: str, *arguments: object) -> Any:
        """Calls a function by its name in the WIT, and raises its error if it gives one."""
        exports = self.instance.get_export_index(self.sandbox, f"floodmark:cdc/{interface}@0.1.0")
        index = self.instance.get_export_index(self.sandbox, name, exports)
        function = index and self.instance.get_func(self.sandbox, index)
        if not function:
            raise LookupError(f"the component has no {interface}.{name}")
        answer = function(self.sandbox, *arguments)
        if isinstance(answer, Variant) and answer.tag != "ok":
            raise RuntimeError(f"{name} failed: {answer}")
        return answer.payload if isinstance(answer, Variant) else answer


def record(**fields: object) -> SimpleNamespace:
    """Makes a WIT record, whose names have hyphens where Python has underscores."""
    return SimpleNamespace(**{name.replace("_", "-"): value for name, value in fields.items()})
