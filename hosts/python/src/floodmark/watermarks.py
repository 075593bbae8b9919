"""Which partitions of a materialized view a change still has to recompute, and which lags most."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

from . import _watermarks_wit as wit
from ._sandbox import Function
from ._session import Closable, Schemas, Session, State, Writer, by_name, random_seed
from .deltas import Change, Delta, Partition, Reading, ViewSummary, Watermark
from .records import Record, check, listed


class View(Closable):
    """A view's watermarks. It keeps nothing in memory, and each call that writes also commits.

    >>> with View(MemoryStore(), "totals") as totals:
    ...     totals.suppress(200, [("eu",)]), totals.suppress(100, [("eu",), ("us",)]), totals.oldest()
    ([('eu',)], [('us',)], Watermark(source_ts=100, partition=('us',)))
    """

    def __init__(self, state: State, name: str, *, schemas: Schemas | None = None) -> None:
        self._session, self.name = Session(state, schemas), name

    def read(self, columns: Sequence[str], records: Iterable[Record | bytes]) -> list[Reading]:
        """Says what Debezium's records touch. It remembers no row, so a `Tracker` needs far fewer whole views."""
        check(records := listed(records))
        with self._session.turn() as sandbox:
            return self._session.answer_all(records, lambda some: sandbox.call(wit.READ, columns, some))

    def suppress(self, source_ts: int, delta: Delta) -> Delta | None:
        """Returns what is left to recompute, and advances its watermarks at once."""
        survivors: Delta | None = self._write(wit.SUPPRESS, source_ts, delta)
        return survivors

    def judge(self, changes: Iterable[Change]) -> list[Delta | None]:
        """Returns what `suppress` would for each change, and advances nothing. Recompute that, then `commit`."""
        return list(self._session.call(wit.JUDGE, self.name, changes))

    def commit(self, changes: Iterable[Change]) -> None:
        self._write(wit.COMMIT, changes)

    def oldest(self) -> Watermark | None:
        oldest: Watermark | None = self._session.call(wit.FIND_OLDEST, self.name)
        return oldest

    def forget(self, partitions: Iterable[Partition]) -> int:
        """Returns how many of them had a watermark."""
        return int(self._write(wit.FORGET, partitions))

    def forget_older(self, source_ts: int) -> int:
        return int(self._write(wit.FORGET_OLDER, source_ts))

    def forget_all(self) -> None:
        """Removes the whole view, even a damaged one."""
        self._write(wit.FORGET_VIEW)

    def _write(self, function: Function, *arguments: object) -> Any:
        return self._session.call_as_writer(f"view {self.name}", function, self.name, *arguments)


def views(state: State) -> list[ViewSummary]:
    with contextlib.closing(Session(state)) as session:
        return list(session.call(wit.VIEWS))


class Tracker(Writer):
    """Follows one view through a stream. Judge records, recompute what they leave, and only then commit."""

    def __init__(
        self,
        state: State,
        view: str,
        columns: Sequence[str],
        *,
        time_zone: str | None = None,
        keys_not_unique: bool = False,
        gather: bool = False,
        forget_after: int | None = None,
        schemas: Schemas | None = None,
    ) -> None:
        named = by_name(time_zone=time_zone, keys_not_unique=keys_not_unique, gather=gather, forget_after=forget_after)
        self._session, self._view = Session(state, schemas), view
        self._open(f"view {view}", wit.ROLLBACK_TRACKER, wit.OPEN_TRACKER, view, columns, random_seed(), named)

    def judge(self, records: Iterable[Record | bytes]) -> list[Reading]:
        """Returns for each record what is left to recompute, which may be no partitions."""
        check(records := listed(records))
        with self._session.undoing(*self._undo) as sandbox:
            return self._session.answer_all(records, lambda some: sandbox.call(wit.TRACK, self._handle, some))

    def judge_changes(self, changes: Iterable[Change]) -> list[Delta | None]:
        with self._session.undoing(*self._undo) as sandbox:
            return list(sandbox.call(wit.TRACK_CHANGES, self._handle, changes))

    def due(self) -> Delta:
        """Under `gather`, returns all that is left since the last commit, each partition once."""
        due: Delta = self._session.call(wit.DUE, self._handle)
        return due

    def is_full(self) -> bool:
        """Says whether what waits for a commit takes all the memory that it should."""
        return bool(self._session.call(wit.IS_FULL, self._handle))

    def oldest(self) -> Watermark | None:
        """As of the last commit."""
        with self._session.undoing(*self._undo) as sandbox:
            oldest: Watermark | None = sandbox.call(wit.FIND_OLDEST, self._view)
        return oldest

    def commit(self) -> None:
        """Stores the watermarks, and where the rows are. A connection is committed too."""
        self._commit(wit.COMMIT_TRACKER)
