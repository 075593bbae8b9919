"""The types and functions of `wit/dedup.wit`."""

import dataclasses
from typing import Any

from ._abi import BOOL, BYTES, S64, STRING, U8, U32, U64, List, Mapped, Raw, Tuple, Variant, enum, option, record
from ._sandbox import Interface
from ._session import NAMED, SEED
from .figures import Counters, FullInRange, PartitionStatus, Reach, Stats, Strategy
from .records import BROKER_RECORD
from .verdicts import Notice, Original, Reason, Verdict

STRATEGIES = ["window", "ordered", "full", FullInRange, "none"]


def _strategy_case(strategy: Strategy) -> tuple[int, object]:
    if isinstance(strategy, FullInRange):
        return STRATEGIES.index(FullInRange), dataclasses.astuple(strategy)
    if strategy not in STRATEGIES:
        raise ValueError(f"{strategy!r} is no strategy; there are window, ordered, full, none and FullInRange(…)")
    return STRATEGIES.index(strategy), None


def _strategy(case: tuple[int, Any]) -> object:
    return case[1] or STRATEGIES[case[0]]


STRATEGY = Mapped(
    Variant(None, None, None, record(FullInRange, S64, S64, option(S64)), None), _strategy, _strategy_case
)
SETTINGS = Tuple(STRING, STRATEGY, option(U32), SEED, U8)
REASON = enum(Reason)
ORIGINAL = record(Original, option(U32), option(S64))
DECODED = Tuple(BROKER_RECORD, STRING, Tuple(U64, U64, U64), enum(["write", "delete", "truncate"]), BYTES)
COUNTERS = record(Counters, Mapped(List(Tuple(REASON, U64)), dict), U64, U64)

_dedup = Interface("dedup")
OPEN = _dedup.fallible("[static]filter.open-with", SETTINGS, NAMED, gives=U32)
SET_PARTITION_COUNT = _dedup.plain("[method]filter.set-partition-count", U32, STRING, U32)
JUDGE_PACKED = _dedup.fallible("[method]filter.judge-packed", U32, BYTES, Raw(4), gives=Tuple(BYTES, List(ORIGINAL)))
# Reading the originals would take longer than judging.
JUDGE_PACKED_FOR_REASONS = _dedup.fallible(
    "[method]filter.judge-packed", U32, BYTES, Raw(4), gives=Tuple(BYTES, Tuple(U32, U32))
)
JUDGE_DUMP = _dedup.fallible("[method]filter.judge-dump", U32, BYTES, BOOL, gives=Tuple(BYTES, BYTES))
JUDGE_DECODED = _dedup.fallible(
    "[method]filter.judge-decoded", U32, List(DECODED), gives=List(record(Verdict, BOOL, REASON, option(ORIGINAL)))
)
COMMIT = _dedup.fallible("[method]filter.commit", U32, option(BYTES))
ROLLBACK = _dedup.plain("[method]filter.rollback", U32)
TAKE_NOTICES = _dedup.plain("[method]filter.take-notices", U32, gives=List(record(Notice, STRING, STRING, STRING)))
STATS = _dedup.fallible("[method]filter.stats", U32, gives=record(Stats, COUNTERS, U32, U32))

_STATUS = record(PartitionStatus, STRING, option(U32), option(S64), STRATEGY, U32, List(STRING), U32, COUNTERS)
STATUS = _dedup.fallible("status", STRING, gives=List(_STATUS))
REACH = _dedup.fallible("reach", STRING, gives=List(record(Reach, STRING, option(U32), U64, option(S64), BOOL)))
BOOKMARK = _dedup.fallible("bookmark", STRING, gives=option(BYTES))
RESET = _dedup.fallible("reset", STRING, STRING, gives=BOOL)
