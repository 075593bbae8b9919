"""What a filter has counted, and where its partitions stand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from .verdicts import Reason


@dataclass(frozen=True)
class FullInRange:
    """The strategy `full-in-range`. Times are milliseconds since 1970 UTC, and both ends are inside."""

    start_ms: int
    end_ms: int
    pad_start_ms: int | None = None


Strategy = Literal["window", "ordered", "full", "none"] | FullInRange


@dataclass(frozen=True)
class Counters:
    by_reason: Mapping[Reason, int]
    replays: int
    rewinds: int


@dataclass(frozen=True)
class Stats:
    """Since the state began, with what is not yet committed."""

    counters: Counters
    remembered: int
    window: int


@dataclass(frozen=True)
class PartitionStatus:
    """Where one partition stood at the last commit."""

    topic: str
    partition: int | None
    last_offset: int | None
    strategy: Strategy
    window: int
    sources: Sequence[str]
    remembered: int
    counters: Counters


@dataclass(frozen=True)
class Reach:
    """How far back one partition's proof reached at the last commit."""

    topic: str
    partition: int | None
    changes: int
    since_ms: int | None
    has_archive: bool
