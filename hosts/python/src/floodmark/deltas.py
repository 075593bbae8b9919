"""The parts of a view that a change touches."""

import enum
from collections.abc import Sequence
from decimal import Decimal
from typing import Final, Literal, NamedTuple


class Number(Decimal):
    """A number that is no 64-bit integer. In a key it goes by its spelling, so `1.0` and `1.00` differ."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling

    def __str__(self) -> str:
        return self.spelling


KeyValue = None | bool | int | float | Decimal | str
Partition = Sequence[KeyValue]
"""The values of the columns that the view is partitioned by. floodmark gives them as a tuple."""


class WholeView(enum.Enum):
    WHOLE_VIEW = "all"


WHOLE_VIEW: Final = WholeView.WHOLE_VIEW
Delta = Literal[WholeView.WHOLE_VIEW] | Sequence[Partition]


class Change(NamedTuple):
    source_ts: int
    """When it committed in the source, in any unit that the view keeps to."""
    delta: Delta


class Reading(NamedTuple):
    """What a record means for a view."""

    source_ts: int | None
    delta: Delta
    reason: str | None
    """Why it touches the whole view, or has no time."""


class Watermark(NamedTuple):
    source_ts: int
    partition: Partition


class ViewSummary(NamedTuple):
    name: str
    partitions: int
    oldest: Watermark | None
