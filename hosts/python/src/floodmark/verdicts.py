"""What a filter answers."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Reason(enum.StrEnum):
    """Why a record passes or is dropped. `wit/dedup.wit` explains each."""

    NEW = "new"
    REPEAT = "repeat"
    BELOW_MARK = "below-mark"
    TWIN = "twin"
    IN_DOUBT = "in-doubt"
    BEFORE_WINDOW = "before-window"
    OUT_OF_ORDER = "out-of-order"
    VISIT_TOO_LONG = "visit-too-long"
    NO_KEY = "no-key"
    NO_POSITION = "no-position"
    SNAPSHOT = "snapshot"
    HEARTBEAT = "heartbeat"
    LONE_TOMBSTONE = "lone-tombstone"
    UNREADABLE = "unreadable"
    UNKNOWN_CONNECTOR = "unknown-connector"
    NO_PROOF = "no-proof"
    UNKNOWN_SCHEMA = "unknown-schema"
    BROKER_REPLAY = "broker-replay"
    OVER_LIMIT = "over-limit"
    NOT_FILTERED = "not-filtered"

    @property
    def passes(self) -> bool:
        return self not in (Reason.REPEAT, Reason.BELOW_MARK)


class Original(NamedTuple):
    """The record, in the same topic, with which a repeat's change last passed."""

    partition: int | None
    offset: int | None


@dataclass(frozen=True, slots=True)
class Verdict:
    passes: bool
    reason: Reason
    original: Original | None = None

    def __bool__(self) -> bool:
        return self.passes


class Sifted(NamedTuple):
    """The verdicts on a piece of a dump."""

    passed: bytes
    reasons: Sequence[Reason]


@dataclass(frozen=True)
class Notice:
    """Something that an operator should hear of."""

    kind: str
    subject: str
    message: str
