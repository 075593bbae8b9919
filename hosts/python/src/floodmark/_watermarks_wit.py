"""The types and functions of `wit/watermarks.wit`."""

from decimal import Decimal
from typing import Any

from ._abi import BOOL, S64, STRING, U32, U64, List, Mapped, Tuple, Variant, option, record
from ._sandbox import Interface
from ._session import NAMED, SEED
from .deltas import WHOLE_VIEW, KeyValue, Number, Reading, ViewSummary, Watermark
from .records import BROKER_RECORD


def _key_case(value: KeyValue) -> tuple[int, object]:
    match value:
        case None:
            return 0, None
        case bool():
            return 1, value
        case int() if -(2**63) <= value < 2**63:
            return 2, value
        case int() | float() | Decimal():
            return 3, str(value)
        case str():
            return 4, value
    raise TypeError(f"a key holds None, booleans, numbers and strings, and not {type(value).__name__}")


def _key_value(case: tuple[int, Any]) -> Any:
    return case[1]


KEY_VALUE = Mapped(Variant(None, BOOL, S64, Mapped(STRING, Number), STRING), _key_value, _key_case)
PARTITION = Mapped(List(KEY_VALUE), tuple)
DELTA = Mapped(
    Variant(None, List(PARTITION)),
    lambda case: case[1] if case[0] else WHOLE_VIEW,
    lambda delta: (delta is not WHOLE_VIEW, delta),
)
CHANGES, SURVIVORS = List(Tuple(S64, DELTA)), List(option(DELTA))
RECORDS, READINGS = List(BROKER_RECORD), List(record(Reading, option(S64), DELTA, option(STRING)))
OLDEST = option(record(Watermark, S64, PARTITION))

_watermarks = Interface("watermarks")
READ = _watermarks.plain("read", List(STRING), RECORDS, gives=READINGS)
SUPPRESS = _watermarks.fallible("suppress", STRING, S64, DELTA, gives=option(DELTA))
JUDGE = _watermarks.fallible("judge", STRING, CHANGES, gives=SURVIVORS)
COMMIT = _watermarks.fallible("commit", STRING, CHANGES)
FIND_OLDEST = _watermarks.fallible("oldest", STRING, gives=OLDEST)
FORGET = _watermarks.fallible("forget", STRING, List(PARTITION), gives=U64)
FORGET_OLDER = _watermarks.fallible("forget-older", STRING, S64, gives=U64)
FORGET_VIEW = _watermarks.fallible("forget-view", STRING)
VIEWS = _watermarks.fallible("views", gives=List(record(ViewSummary, STRING, U64, OLDEST)))

OPEN_TRACKER = _watermarks.fallible("[static]tracker.open", STRING, List(STRING), SEED, NAMED, gives=U32)
TRACK = _watermarks.fallible("[method]tracker.judge", U32, RECORDS, gives=READINGS)
TRACK_CHANGES = _watermarks.fallible("[method]tracker.judge-changes", U32, CHANGES, gives=SURVIVORS)
DUE = _watermarks.plain("[method]tracker.due", U32, gives=DELTA)
IS_FULL = _watermarks.plain("[method]tracker.is-full", U32, gives=BOOL)
COMMIT_TRACKER = _watermarks.fallible("[method]tracker.commit", U32)
ROLLBACK_TRACKER = _watermarks.plain("[method]tracker.rollback", U32)
