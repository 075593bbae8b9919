"""State in a SQL database: in a file of its own, or beside your output."""

import contextlib
import itertools
import os
import sqlite3
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .errors import InvalidError, StoreError
from .stores import Store

KEYS_PER_QUERY = 500


class Connection(Protocol):
    """A DB-API connection."""

    def cursor(self) -> Any: ...
    def commit(self) -> object: ...
    def rollback(self) -> object: ...


@dataclass(frozen=True)
class Dialect:
    """What differs between databases. Keys must sort as their bytes do."""

    create_pairs: str
    create_writers: str
    on_conflict: str = "ON CONFLICT ({key}) DO UPDATE SET {value} = excluded.{value}"
    key_column: str = "key"


SQLITE = Dialect(
    "floodmark (key BLOB PRIMARY KEY, value BLOB NOT NULL)",
    "floodmark_writers (name BLOB PRIMARY KEY, writer TEXT NOT NULL, commits INTEGER NOT NULL DEFAULT 0)",
)
POSTGRESQL = Dialect(
    "floodmark (key BYTEA PRIMARY KEY, value BYTEA NOT NULL)",
    "floodmark_writers (name BYTEA PRIMARY KEY, writer TEXT NOT NULL, commits BIGINT NOT NULL DEFAULT 0)",
)
MYSQL = Dialect(
    "floodmark (`key` VARBINARY(3072) PRIMARY KEY, value LONGBLOB NOT NULL)",
    "floodmark_writers (name VARBINARY(3072) PRIMARY KEY, writer TEXT NOT NULL, commits BIGINT NOT NULL DEFAULT 0)",
    "ON DUPLICATE KEY UPDATE {value} = VALUES({value})",
    "`key`",
)
DIALECTS = {"sqlite3": SQLITE, "psycopg": POSTGRESQL, "psycopg2": POSTGRESQL, "pymysql": MYSQL}
PLACEHOLDERS = {"qmark": "?", "format": "%s", "pyformat": "%s"}


class SqlStore(Store):
    """Keeps the state in your connection's transaction, so that it commits with your output, or not at all."""

    def __init__(self, connection: Connection, dialect: Dialect | None = None) -> None:
        drivers = [sys.modules.get(it.__module__.partition(".")[0]) for it in type(connection).__mro__]
        driver = next((it for it in drivers if getattr(it, "paramstyle", None) in PLACEHOLDERS), None)
        if not driver:
            kind = type(connection).__name__
            raise InvalidError(f"a {kind} is no path, no Store, and no DB-API connection that takes ? or %s")
        if not (dialect := dialect or DIALECTS.get(driver.__name__)):
            raise InvalidError(f"the SQL of {driver.__name__} is not known; pass SqlStore(connection, dialect)")
        if _commits_each_statement(connection):
            raise InvalidError("the connection is in autocommit mode, so state and output would not commit together")
        self._connection, self._dialect, self._placeholder = connection, dialect, PLACEHOLDERS[driver.paramstyle]
        self._create_tables()

    def _create_tables(self) -> None:
        # In PostgreSQL, one of two connections that create a table at once fails, and then finds it there.
        for is_last_try in False, True:
            try:
                for table in self._dialect.create_pairs, self._dialect.create_writers:
                    self._run(f"CREATE TABLE IF NOT EXISTS {table}")
                return self.commit()
            except Exception as failure:
                if is_last_try or type(failure).__name__ not in (
                    "UniqueViolation",
                    "DuplicateObject",
                    "DuplicateTable",
                ):
                    raise
                self.rollback()

    def _spell(self, statement: str) -> str:
        return statement.replace("?", self._placeholder).replace("KEY_COLUMN", self._dialect.key_column)

    def _run(self, statement: str, *parameters: object) -> int:
        with contextlib.closing(self._connection.cursor()) as cursor:
            cursor.execute(self._spell(statement), parameters)
            return int(cursor.rowcount)

    def _pairs(self, condition: str, *parameters: object) -> list[tuple[bytes, bytes]]:
        with contextlib.closing(self._connection.cursor()) as cursor:
            cursor.execute(self._spell(f"SELECT KEY_COLUMN, value FROM floodmark WHERE {condition}"), parameters)
            rows = (row.values() if isinstance(row, dict) else row for row in cursor.fetchall())
            return [(bytes(key), bytes(value)) for key, value in rows]

    def _upsert(self, table: str, key: str, value: str) -> str:
        on_conflict = self._dialect.on_conflict.format(key=key, value=value)
        return f"INSERT INTO {table} ({key}, {value}) VALUES (?, ?) {on_conflict}"

    def get(self, keys: Sequence[bytes]) -> Sequence[bytes | None]:
        found: dict[bytes, bytes] = {}
        for first in range(0, len(keys), KEYS_PER_QUERY):
            some = keys[first : first + KEYS_PER_QUERY]
            found.update(self._pairs(f"KEY_COLUMN IN ({', '.join('?' * len(some))})", *some))
        return [found.get(key) for key in keys]

    def scan(self, prefix: bytes, start: bytes, limit: int) -> Sequence[tuple[bytes, bytes]]:
        order, start = "ORDER BY KEY_COLUMN LIMIT ?", max(prefix, start)
        if not (stem := prefix.rstrip(b"\xff")):
            return self._pairs(f"KEY_COLUMN >= ? {order}", start, limit)
        end = stem[:-1] + bytes([stem[-1] + 1])
        return self._pairs(f"KEY_COLUMN >= ? AND KEY_COLUMN < ? {order}", start, end, limit)

    def write(self, batch: Sequence[tuple[bytes, bytes | None]]) -> None:
        with contextlib.closing(self._connection.cursor()) as cursor:
            for is_delete, steps in itertools.groupby(batch, lambda step: step[1] is None):
                if is_delete:
                    cursor.executemany(
                        self._spell("DELETE FROM floodmark WHERE KEY_COLUMN = ?"), [it[:1] for it in steps]
                    )
                else:
                    cursor.executemany(self._spell(self._upsert("floodmark", "KEY_COLUMN", "value")), list(steps))

    def commit(self) -> None:
        self._connection.commit()

    def rollback(self) -> None:
        self._connection.rollback()

    def claim(self, name: str, writer: str) -> None:
        self._run(self._upsert("floodmark_writers", "name", "writer"), name.encode(), writer)

    def is_claimed_by(self, name: str, writer: str) -> bool:
        # An update locks the row, so a later claim waits for this transaction.
        statement = "UPDATE floodmark_writers SET commits = commits + 1 WHERE name = ? AND writer = ?"
        return self._run(statement, name.encode(), writer) == 1


def _commits_each_statement(connection: Any) -> bool:
    if isinstance(connection, sqlite3.Connection) and getattr(connection, "autocommit", -1) == -1:
        return connection.isolation_level is None
    return getattr(connection, "autocommit_mode", getattr(connection, "autocommit", False)) is True


class FileStore(SqlStore):
    """A SQLite file that only this store may use while it is open. Several filters and views can share one."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        with contextlib.ExitStack() as on_failure:
            try:
                # SQLite would take "" and ":memory:" for a database that is never stored.
                self._file = on_failure.enter_context(contextlib.closing(_open_alone(os.path.abspath(path))))
                super().__init__(self._file)
            except (OSError, sqlite3.Error) as cause:
                is_busy = getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                why = "it is in use; each state has one writer" if is_busy else cause
                raise StoreError(f"cannot open the state {os.fspath(path)!r}: {why}") from cause
            on_failure.pop_all()

    def close(self) -> None:
        self._file.close()


def _open_alone(path: str) -> sqlite3.Connection:
    # The state holds the seed of its hashes. Closing a file that was there would end this process's locks on it.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    with contextlib.ExitStack() as on_failure:
        file = on_failure.enter_context(contextlib.closing(sqlite3.connect(path, timeout=0, check_same_thread=False)))
        file.execute("PRAGMA locking_mode = EXCLUSIVE")
        tables = [name for (name,) in file.execute("SELECT name FROM sqlite_master")]
        if tables and "floodmark" not in tables:
            raise sqlite3.DatabaseError("it is another program's database; to share it, pass a connection")
        with contextlib.suppress(PermissionError):
            os.chmod(path, 0o600)
        file.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE; COMMIT"
        )
        on_failure.pop_all()
    return file
