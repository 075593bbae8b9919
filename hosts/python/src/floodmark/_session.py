"""What filters, views and trackers share: a sandbox on a store, used by one caller at a time."""

import os
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self, TypeVar

from . import _abi as abi
from ._sandbox import Function, Interface, Sandbox
from .errors import ClosedError, InvalidError, ReplacedError
from .sql import Connection, FileStore, SqlStore
from .stores import Store

State = str | os.PathLike[str] | Connection | Store
"""The path of a state file, a DB-API connection, or a store."""

Schemas = Callable[[str, str | None], Sequence[str]]
"""Takes a schema's id and subject. Returns its text after any that it refers to, or no text if there is none."""

DEFAULT_MEMORY_LIMIT_BYTES = 1 << 30
SEED = abi.Tuple(abi.U64, abi.U64)
NAMED = abi.List(abi.Tuple(abi.STRING, abi.STRING))

_schemas = Interface("schemas")
ENABLE = _schemas.plain("enable")
WANTED = _schemas.plain("wanted", gives=abi.option(abi.STRING))
WANTED_SUBJECT = _schemas.plain("wanted-subject", gives=abi.option(abi.STRING))
SUPPLY = _schemas.fallible("supply", abi.STRING, abi.List(abi.STRING))

T = TypeVar("T")


def random_seed() -> tuple[int, int]:
    return secrets.randbits(64), secrets.randbits(64)


def by_name(**settings: object) -> list[tuple[str, str]]:
    return [(name.replace("_", "-"), str(value)) for name, value in settings.items() if value is not None]


def open_store(state: State, on_close: ExitStack) -> Store:
    """Closes only what it has opened."""
    if isinstance(state, str | os.PathLike):
        file = FileStore(state)
        on_close.callback(file.close)
        return file
    return state if isinstance(state, Store) else SqlStore(state)


class Session:
    def __init__(self, state: State, schemas: Schemas | None = None, memory_limit_bytes: int | None = None) -> None:
        self.schemas, self.writer = schemas, secrets.token_hex(16)
        self.lock, self.is_busy, self.is_closed = threading.RLock(), False, False
        with ExitStack() as on_close:
            self.store = open_store(state, on_close)
            self.sandbox = Sandbox(self.store, memory_limit_bytes or DEFAULT_MEMORY_LIMIT_BYTES)
            on_close.callback(self.sandbox.close)
            if schemas:
                self.sandbox.call(ENABLE)
            self.on_close = on_close.pop_all()

    @contextmanager
    def turn(self) -> Iterator[Sandbox]:
        with self.lock:
            if self.is_closed:
                raise ClosedError("it has been closed")
            if self.is_busy:
                raise InvalidError("a store, a schema source or a signal's handler has called back into floodmark")
            try:
                self.is_busy = True
                yield self.sandbox
            finally:
                self.is_busy = False

    @contextmanager
    def undoing(self, *undo: Any) -> Iterator[Sandbox]:
        """A turn whose failure takes the store back to its last commit, and the component too if `undo` is a call."""
        with self.turn() as sandbox:
            try:
                yield sandbox
            except BaseException:
                # The first failure is the one to tell. A connection that is lost has rolled back by itself.
                with suppress(Exception):
                    self.store.rollback()
                if undo and not sandbox.trap:
                    sandbox.call(*undo)
                raise

    def call(self, function: Function, *arguments: object) -> Any:
        with self.turn() as sandbox:
            return sandbox.call(function, *arguments)

    def call_as_writer(self, name: str, function: Function, *arguments: object) -> Any:
        """Takes over from any other writer of `name`, and commits."""
        with self.undoing() as sandbox:
            self.store.claim(name, self.writer)
            answer = sandbox.call(function, *arguments)
            self.store.commit()
            return answer

    def supply_wanted(self) -> bool:
        """Says whether the last call stopped for a schema. It must be this caller's turn."""
        if not self.schemas or (wanted := self.sandbox.call(WANTED)) is None:
            return False
        texts = self.schemas(wanted, self.sandbox.call(WANTED_SUBJECT))
        try:
            self.sandbox.call(SUPPLY, wanted, texts)
        except InvalidError as cause:
            raise InvalidError(f"schema {wanted}: {cause}") from None
        return True

    def answer_all(self, records: Sequence[T], ask: Callable[[Sequence[T]], list[Any]]) -> list[Any]:
        """Asks in pieces, so that each new schema costs a copy of one piece, and not of all the rest."""
        answers: list[Any] = []
        while len(answers) < len(records):
            answers += ask(records[len(answers) : len(answers) + 256])
            self.supply_wanted()
        return answers

    def close(self) -> None:
        with suppress(ClosedError), self.turn():
            self.is_closed = True
            self.on_close.close()


class Closable:
    _session: Session

    def close(self) -> None:
        """Frees its memory and its file. It does not commit."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Writer(Closable, ABC):
    """A resource of the component that holds what it has judged until a commit."""

    def _open(self, name: str, rollback: Function, function: Function, *arguments: object) -> None:
        try:
            self._handle: int = self._session.call_as_writer(name, function, *arguments)
        except BaseException:
            self.close()
            raise
        self._name, self._undo = name, (rollback, self._handle)

    def _commit(self, function: Function, *arguments: object) -> None:
        session = self._session
        with session.undoing(*self._undo) as sandbox:
            if not session.store.is_claimed_by(self._name, session.writer):
                raise ReplacedError(f"another writer has opened {self._name!r}, so nothing was committed")
            sandbox.call(function, self._handle, *arguments)
            session.store.commit()

    @abstractmethod
    def commit(self) -> None: ...

    def rollback(self) -> None:
        """Forgets all that has been judged since the last commit. A connection is rolled back too."""
        with self._session.turn() as sandbox:
            sandbox.call(*self._undo)
            self._session.store.rollback()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Judge and write inside it. It commits at its end, or rolls back after an exception."""
        try:
            yield
        except BaseException:
            with suppress(Exception):
                self.rollback()
            raise
        self.commit()
