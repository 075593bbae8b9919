"""Where state is kept. `wit/store.wit` is the contract."""

import bisect
import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence


class Store(ABC):
    """An ordered map of bytes. A failure must be an exception, never an empty answer."""

    default_history = 20_000_000
    """How many changes a filter keeps behind its window, at about 20 bytes each, unless it is told."""

    @abstractmethod
    def get(self, keys: Sequence[bytes]) -> Sequence[bytes | None]:
        """Returns the value of each key."""

    @abstractmethod
    def scan(self, prefix: bytes, start: bytes, limit: int) -> Sequence[tuple[bytes, bytes]]:
        """Returns the first `limit` pairs whose keys begin with `prefix` and are not below `start`."""

    @abstractmethod
    def write(self, batch: Sequence[tuple[bytes, bytes | None]]) -> None:
        """Applies the steps in order; `None` deletes. If it stops half way, a leading part must be left."""

    def commit(self) -> None:  # noqa: B027
        """Makes the writes durable, if `write` has not."""

    def rollback(self) -> None:  # noqa: B027
        """Undoes the writes since `commit`, if it can."""

    def claim(self, name: str, writer: str) -> None:  # noqa: B027
        """Makes `writer` the only one of a stream or view. Without this, you must see to it that there is one."""

    def is_claimed_by(self, name: str, writer: str) -> bool:
        """Says whether that claim stands. If so, it must stand until the next `commit`."""
        return True


class MemoryStore(Store):
    """Forgets everything when the process ends."""

    default_history = 2_000_000

    def __init__(self) -> None:
        self._values: dict[bytes, bytes] = {}
        # After Ctrl-C inside a write, it may have a key that has no value.
        self._order: list[bytes] = []
        self._writers: dict[str, str] = {}

    def get(self, keys: Sequence[bytes]) -> Sequence[bytes | None]:
        return [self._values.get(key) for key in keys]

    def scan(self, prefix: bytes, start: bytes, limit: int) -> Sequence[tuple[bytes, bytes]]:
        places = range(bisect.bisect_left(self._order, max(prefix, start)), len(self._order))
        keys = itertools.takewhile(lambda key: key.startswith(prefix), map(self._order.__getitem__, places))
        return list(itertools.islice(((key, self._values[key]) for key in keys if key in self._values), limit))

    def write(self, batch: Sequence[tuple[bytes, bytes | None]]) -> None:
        for key, value in batch:
            place = slice(bisect.bisect_left(self._order, key), bisect.bisect_right(self._order, key))
            if value is None:
                self._values.pop(key, None)
                del self._order[place]
            else:
                self._order[place] = [key]
                self._values[key] = value

    def claim(self, name: str, writer: str) -> None:
        self._writers[name] = writer

    def is_claimed_by(self, name: str, writer: str) -> bool:
        return self._writers.get(name) == writer
