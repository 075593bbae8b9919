"""Takes the repeats out of a stream."""

import contextlib
import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypedDict, TypeVar, Unpack

from . import _abi as abi
from . import _dedup_wit as wit
from ._sandbox import Function
from ._session import DEFAULT_MEMORY_LIMIT_BYTES, Schemas, Session, State, Writer, by_name, random_seed
from .decoded import Decoded
from .errors import InvalidError
from .figures import PartitionStatus, Reach, Stats, Strategy
from .records import WORDS_PER_RECORD, Record, listed, pack
from .verdicts import Notice, Reason, Sifted, Verdict

DEFAULT_WINDOW = 1_000_000
# A window entry, its indexes and its share of a long visit, with room for the allocator.
MEMORY_BYTES_PER_CHANGE = 200
FLAGS = "keys_not_unique", "truncates_by_partition", "broker_replays", "gaps_hide_records"

REASONS = list(Reason)
VERDICTS = [Verdict(reason.passes, reason) for reason in REASONS]
PASSES = bytes(reason.passes for reason in REASONS).ljust(256)

R = TypeVar("R", bound=Record | bytes)


class Options(TypedDict, total=False):
    """The settings of `wit/dedup.wit`, and two of this package."""

    stream: str
    strategy: Strategy
    window: int
    history: int
    sink: Literal["keyed", "append"]
    partitions: int
    reread_depth: int
    scratch: bool
    ignore: str | Sequence[str]
    position: str | Sequence[str]
    event_id: str
    preset: str
    keys_not_unique: bool
    truncates_by_partition: bool
    broker_replays: bool
    gaps_hide_records: bool
    schemas: Schemas
    memory_limit_bytes: int


class Filter(Writer):
    """Judge records, write those that pass, and only then commit.

    >>> first, second = (b'{"source":{"connector":"postgresql","lsn":%d},"op":"c"}' % lsn for lsn in (7, 8))
    >>> with Filter(MemoryStore(), partitions=1) as dedup, dedup.transaction():
    ...     dedup.passing([first, second, first]) == [first, second]
    True

    A call that fails once it has begun to judge rolls back all since the last commit.
    """

    def __init__(self, state: State, **options: Unpack[Options]) -> None:
        rest: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        self._stream, strategy = rest.pop("stream", "default"), rest.pop("strategy", "window")
        window = rest.pop("window", DEFAULT_WINDOW)
        if not isinstance(window, int):
            raise InvalidError(f"window is {window!r}; expected a whole number")
        flags = sum(_flag(name, rest.pop(name, False)) << bit for bit, name in enumerate(FLAGS))
        limit = rest.pop("memory_limit_bytes", DEFAULT_MEMORY_LIMIT_BYTES + window * MEMORY_BYTES_PER_CHANGE)
        self._session = Session(state, rest.pop("schemas", None), min(limit, 1 << 32))
        rest.setdefault("history", self._session.store.default_history)
        named = by_name(**{name: json.dumps(it) if isinstance(it, list | tuple) else it for name, it in rest.items()})
        settings = self._stream, strategy, window, random_seed(), flags
        self._open(f"stream {self._stream}", wit.ROLLBACK, wit.OPEN, settings, named)

    def passing(self, records: Iterable[R]) -> list[R]:
        """Returns the very records that pass. Each partition's records must come in order."""
        records = listed(records)
        reasons = b"".join(reasons for reasons, _ in self._judge(wit.JUDGE_PACKED_FOR_REASONS, records))
        return list(itertools.compress(records, reasons.translate(PASSES)))

    def judge(self, records: Iterable[Record | bytes]) -> list[Verdict]:
        """Returns a verdict for each record."""
        verdicts = []
        for reasons, originals in self._judge(wit.JUDGE_PACKED, listed(records)):
            repeats = (Verdict(False, Reason.REPEAT, original) for original in originals)
            verdicts += [next(repeats) if REASONS[it] is Reason.REPEAT else VERDICTS[it] for it in reasons]
        return verdicts

    def _judge(self, function: Function, records: Sequence[Record | bytes]) -> list[tuple[bytes, Any]]:
        pieces, answers = list(pack(records)), []
        with self._session.undoing(*self._undo) as sandbox:
            for data, words in pieces:
                while words:
                    answers.append(sandbox.call(function, self._handle, data, words))
                    if words := words[len(answers[-1][0]) * WORDS_PER_RECORD * 4 :]:
                        self._session.supply_wanted()
        return answers

    def sift(self, piece: bytes, is_last: bool = False) -> Sifted:
        """Judges the next piece of a dump. It may end anywhere: the start of a record waits for its rest."""
        piece = _bytes("a piece of a dump", piece)
        with self._session.undoing(*self._undo) as sandbox:
            answers = [sandbox.call(wit.JUDGE_DUMP, self._handle, piece, is_last)]
            while self._session.supply_wanted():
                answers.append(sandbox.call(wit.JUDGE_DUMP, self._handle, b"", is_last))
        passed, reasons = (b"".join(parts) for parts in zip(*answers, strict=True))
        return Sifted(passed, [REASONS[number] for number in reasons])

    def judge_decoded(self, changes: Iterable[Decoded]) -> list[Verdict]:
        changes = list(changes)
        with self._session.undoing(*self._undo) as sandbox:
            return list(sandbox.call(wit.JUDGE_DECODED, self._handle, changes))

    def commit(self, bookmark: bytes | None = None) -> None:
        """Stores all that has been judged, and `bookmark` with it. A connection is committed too."""
        self._commit(wit.COMMIT, None if bookmark is None else _bytes("a bookmark", bookmark))

    def set_partition_count(self, topic: str, count: int) -> None:
        """Lets more repeats without a key be dropped. A count of 1 that is false can lose such rows."""
        self._session.call(wit.SET_PARTITION_COUNT, self._handle, topic, count)

    def take_notices(self) -> list[Notice]:
        return list(self._session.call(wit.TAKE_NOTICES, self._handle))

    def stats(self) -> Stats:
        stats: Stats = self._read(wit.STATS, self._handle)
        return stats

    def status(self) -> list[PartitionStatus]:
        return list(self._read(wit.STATUS, self._stream))

    def reach(self) -> list[Reach]:
        return list(self._read(wit.REACH, self._stream))

    def bookmark(self) -> bytes | None:
        """Returns the last one that was committed."""
        bookmark: bytes | None = self._read(wit.BOOKMARK, self._stream)
        return bookmark

    def _read(self, function: Function, argument: object) -> Any:
        # A failed query ends a transaction in PostgreSQL, and the output in it.
        with self._session.undoing(*self._undo) as sandbox:
            return sandbox.call(function, argument)


def reset(state: State, topic: str, stream: str = "default") -> bool:
    """Forgets a topic, even if its state is damaged, and says whether it was known."""
    with contextlib.closing(Session(state)) as session:
        return bool(session.call_as_writer(f"stream {stream}", wit.RESET, stream, topic))


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidError(f"{name} is {value!r}; expected True or False")
    return value


def _bytes(what: str, value: bytes) -> bytes:
    try:
        return abi.as_bytes(value)
    except TypeError as cause:
        raise InvalidError(f"{what}: {cause}") from None
